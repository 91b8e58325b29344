#include <set>

#include "agent/docker_engine.hpp"
#include "agent/interface_sysctls.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// The first version whose create takes several networks, and a MAC address for each.
constexpr std::int64_t api_with_many_endpoints = 44;

std::string network_path(std::string_view name) { return "/networks/" + escape_segment(name); }

/// Leaves the one that it is to be made on, and gives the others.
json::object take_further_endpoints(json::object& body) {
  json::object others = Peek(body)["NetworkingConfig"]["EndpointsConfig"].members();
  if (others.empty()) return others;
  const std::string mode = Peek(body)["HostConfig"]["NetworkMode"].text();
  const std::string first(others.contains(mode) ? std::string_view(mode) : std::string_view(others.begin()->key()));
  if (const std::string mac = Peek(others)[first]["MacAddress"].text(); !mac.empty()) body["MacAddress"] = mac;
  json::object& kept = object_at(object_at(body, "NetworkingConfig"), "EndpointsConfig") = {};
  // Only the newer engines know this as another name for the bridge.
  if (first != "default") kept[first] = others[first];
  others.erase(first);
  return others;
}

/// The body of a connect that gives a container its place in a network again.
json::object reconnection(const std::string& container, Peek endpoint) {
  json::object body{{"Container", container}};
  for (const auto& field : endpoint.members()) {
    if (is_among(field.key(), "IPAMConfig Aliases Links DriverOpts"))
      object_at(body, "EndpointConfig")[field.key()] = field.value();
  }
  return body;
}

}  // namespace

Task<Result<Created>> DockerEngine::create_as_given(std::string name, std::string platform, json::object body) {
  place_interface_sysctls(body, api_.version());
  const json::object further = api_.version() < api_with_many_endpoints ? take_further_endpoints(body) : json::object();
  HttpRequest request = json_request("POST", "/containers/create", body);
  request.query = {{"name", name}, {"platform", platform}};
  CO_TRY_LET(reply, co_await api_.call(std::move(request)));
  Created made{Peek(reply)["Id"].text()};
  for (const Peek warning : Peek(reply)["Warnings"].items()) made.warnings.push_back(warning.text());

  for (const auto& endpoint : further) {
    const Result<> joined =
        co_await command(json_request("POST", network_path(endpoint.key()) + "/connect",
                                      {{"Container", made.id}, {"EndpointConfig", endpoint.value()}}));
    if (joined) continue;
    (void)co_await remove(made.id);
    co_return Failure(joined.error());
  }
  co_return made;
}

Task<Result<>> DockerEngine::create_network(wire::NetworkOrders network, Labels labels) {
  // An older engine would make two of one name.
  Semaphore::Turn turn(network_changes_);
  co_await turn.wait();
  const std::string& name = network.spec.engine_name;
  const Result<json::value> present = co_await api_.call({.path = network_path(name)});
  if (!present && present.error().code != Code::not_found) co_return Failure(present.error());
  // The engine also finds a network by the start of its id.
  if (present && Peek(*present)["Name"].text() == name) {
    const Peek its_labels = Peek(*present)["Labels"];
    if (its_labels[labels::network].text() == network.uid) co_return {};
    // That of a cluster which has gone from this host gives way too, unless containers still run on it.
    if (its_labels[labels::cluster].text() != labels[labels::cluster] && !name.starts_with(own_network_prefix))
      co_return fail(Code::failed, "the node {} has a network {} that is not Drover's", labels[labels::node],
                     quote(name));
    CO_TRY(co_await get_rid_of({"DELETE", network_path(name)}));
  }
  json::object body = std::move(network.spec.docker);
  body["Name"] = name;
  labels[labels::network] = network.uid;
  for (const auto& [key, value] : labels) object_at(body, "Labels")[key] = value;
  co_return co_await command(json_request("POST", "/networks/create", body));
}

Task<Result<>> DockerEngine::replace_network(std::string former_uid, wire::NetworkOrders network, Labels labels) {
  const std::string name = network.spec.engine_name;
  const json::value present = (co_await api_.call({.path = network_path(name)})).value_or(json::value());
  std::vector<json::object> moved;
  if (Peek(present)["Labels"][labels::network].text() == former_uid) {
    for (const auto& member : Peek(present)["Containers"].members()) {
      const std::string id = member.key();
      const Result<json::value> container = co_await api_.call({.path = fmt::format("/containers/{}/json", id)});
      if (!container) continue;
      json::object body = reconnection(id, Peek(*container)["NetworkSettings"]["Networks"][name]);
      // One that stays makes the removal fail, and all is tried again.
      if (co_await command(json_request("POST", network_path(name) + "/disconnect", body)))
        moved.push_back(std::move(body));
    }
  }
  Result<> outcome = co_await create_network(std::move(network), std::move(labels));
  for (const json::object& body : moved) {
    Result<> connected = co_await command(json_request("POST", network_path(name) + "/connect", body));
    if (outcome) outcome = std::move(connected);
  }
  co_return outcome;
}

Task<Result<>> DockerEngine::remove_network(std::string name, std::string uid) {
  Semaphore::Turn turn(network_changes_);
  co_await turn.wait();
  const Result<json::value> present = co_await api_.call({.path = network_path(name)});
  if (!present || Peek(*present)["Labels"][labels::network].text() != uid) co_return {};
  co_return co_await get_rid_of({"DELETE", network_path(name)});
}

Task<Result<bool>> DockerEngine::set_aliases(Labels having, std::string network, Strings aliases) {
  CO_TRY_LET(containers, co_await list(std::move(having)));
  for (const ContainerFacts& container : containers) {
    CO_TRY_LET(reply, co_await api_.call({.path = fmt::format("/containers/{}/json", container.id)}));
    const Peek endpoint = Peek(reply)["NetworkSettings"]["Networks"][network];
    if (!endpoint.exists() && Peek(reply)["HostConfig"]["NetworkMode"].text() != network) continue;
    std::set<std::string> present;
    std::set<std::string> wanted(aliases.begin(), aliases.end());
    for (const Peek alias : endpoint["Aliases"].items()) present.insert(alias.text());
    // The engine adds these itself.
    for (const std::string& own : {container.id.substr(0, 12), Peek(reply)["Config"]["Hostname"].text()}) {
      present.erase(own);
      wanted.erase(own);
    }
    if (endpoint.exists() && present == wanted) co_return true;
    json::object body{{"Container", container.id}};
    json::object& config = object_at(body, "EndpointConfig");
    config["Aliases"] = string_list(aliases);
    for (const Peek link : endpoint["Links"].items()) array_at(config, "Links").emplace_back(link.text());
    if (endpoint.exists()) CO_TRY(co_await command(json_request("POST", network_path(network) + "/disconnect", body)));
    CO_TRY(co_await command(json_request("POST", network_path(network) + "/connect", body)));
    co_return true;
  }
  co_return false;
}

Task<Result<bool>> DockerEngine::rejoin_own_networks(std::string id) {
  CO_TRY_LET(reply, co_await api_.call({.path = fmt::format("/containers/{}/json", id)}));
  bool has_any = false;
  for (const auto& endpoint : Peek(reply)["NetworkSettings"]["Networks"].members()) {
    if (!endpoint.key().starts_with(own_network_prefix)) continue;
    const json::object body = reconnection(id, Peek(endpoint.value()));
    CO_TRY(co_await command(json_request("POST", network_path(endpoint.key()) + "/disconnect", body)));
    CO_TRY(co_await command(json_request("POST", network_path(endpoint.key()) + "/connect", body)));
    has_any = true;
  }
  co_return has_any;
}

}  // namespace drover
