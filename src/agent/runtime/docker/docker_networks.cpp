#include "agent/runtime/docker/docker_networks.hpp"

#include <set>

#include "base/encoding.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

/// From this version an engine drops what is routed to its containers, unless it is told otherwise.
constexpr std::int64_t api_with_guarded_bridges = 48;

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

Task<Result<>> DockerNetworks::create_network(wire::NetworkOrders network, Labels labels) {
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
    // The network of a cluster which has gone from this host gives way too, unless containers still run on it.
    if (its_labels[labels::cluster].text() != labels[labels::cluster] && !name.starts_with(own_network_prefix))
      co_return fail(Code::failed, "the node {} has a network {} that is not Drover's", labels[labels::node],
                     quote(name));
    CO_TRY(co_await api_.command_unless_gone({"DELETE", network_path(name)}));
  }
  json::object body = std::move(network.spec.docker);
  body["Name"] = name;
  labels[labels::network] = network.uid;
  for (const auto& [key, value] : labels) object_at(body, "Labels")[key] = value;
  co_return co_await api_.command(json_request("POST", "/networks/create", body));
}

Task<Result<>> DockerNetworks::replace_network(std::string former_uid, wire::NetworkOrders network, Labels labels) {
  const std::string name = network.spec.engine_name;
  const json::value present = (co_await api_.call({.path = network_path(name)})).value_or(json::value());
  std::vector<json::object> moved;
  if (Peek(present)["Labels"][labels::network].text() == former_uid) {
    for (const auto& member : Peek(present)["Containers"].members()) {
      const std::string id = member.key();
      const Result<json::value> container = co_await api_.call({.path = container_path(id, "/json")});
      if (!container) continue;
      json::object body = reconnection(id, Peek(*container)["NetworkSettings"]["Networks"][name]);
      // A container that stays makes the removal fail, and all is tried again.
      if (co_await api_.command(json_request("POST", network_path(name) + "/disconnect", body)))
        moved.push_back(std::move(body));
    }
  }
  Result<> outcome = co_await create_network(std::move(network), std::move(labels));
  for (const json::object& body : moved) {
    Result<> connected = co_await api_.command(json_request("POST", network_path(name) + "/connect", body));
    if (outcome) outcome = std::move(connected);
  }
  co_return outcome;
}

Task<Result<>> DockerNetworks::ensure_bridge(BridgeSpec bridge) {
  // Without inter-container traffic the engine has bridged packets filtered too, and drops them if our rules are gone.
  // Under its nftables backend nothing can overrule that drop, so there our rules alone do the filtering.
  const bool allows_icc = runtime_.capabilities().uses_own_nftables;
  NameMap<std::string> options{{"com.docker.network.bridge.name", bridge.device.name},
                               {"com.docker.network.bridge.enable_icc", allows_icc ? "true" : "false"},
                               {"com.docker.network.bridge.enable_ip_masquerade", "false"},
                               {"com.docker.network.driver.mtu", std::to_string(bridge.device.mtu)}};
  if (api_.version() >= api_with_guarded_bridges)
    options["com.docker.network.bridge.gateway_mode_ipv4"] = "nat-unprotected";
  // The engine itself may hand out only what no replica gets.
  const json::object block{{"Subnet", bridge.device.subnet.text()},
                           {"Gateway", bridge.device.gateway.text()},
                           {"IPRange", Subnet{bridge.device.subnet.first, 30}.text()}};
  json::object body{{"Options", string_map(options)}};
  array_at(object_at(body, "IPAM"), "Config").emplace_back(block);
  const std::string owner = bridge.labels[labels::cluster] + bridge.labels[labels::node] + bridge.device.subnet.text();
  const auto uid_with = [&](bool icc) { return short_hash(icc ? owner + " icc" : owner, 32); };
  return replace_network(uid_with(!allows_icc), {uid_with(allows_icc), {bridge.network, body}},
                         std::move(bridge.labels));
}

Task<Result<>> DockerNetworks::remove_network(std::string name, std::string uid) {
  Semaphore::Turn turn(network_changes_);
  co_await turn.wait();
  const Result<json::value> present = co_await api_.call({.path = network_path(name)});
  if (!present || Peek(*present)["Labels"][labels::network].text() != uid) co_return {};
  co_return co_await api_.command_unless_gone({"DELETE", network_path(name)});
}

Task<Result<bool>> DockerNetworks::set_aliases(Labels having, std::string network, Strings aliases) {
  CO_TRY_LET(containers, co_await runtime_.list(std::move(having)));
  for (const ContainerFacts& container : containers) {
    CO_TRY_LET(reply, co_await api_.call({.path = container_path(container.id, "/json")}));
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
    if (endpoint.exists())
      CO_TRY(co_await api_.command(json_request("POST", network_path(network) + "/disconnect", body)));
    CO_TRY(co_await api_.command(json_request("POST", network_path(network) + "/connect", body)));
    co_return true;
  }
  co_return false;
}

Task<Result<bool>> DockerNetworks::rejoin_own_networks(std::string id) {
  CO_TRY_LET(reply, co_await api_.call({.path = container_path(id, "/json")}));
  bool has_any = false;
  for (const auto& endpoint : Peek(reply)["NetworkSettings"]["Networks"].members()) {
    if (!endpoint.key().starts_with(own_network_prefix)) continue;
    const json::object body = reconnection(id, Peek(endpoint.value()));
    CO_TRY(co_await api_.command(json_request("POST", network_path(endpoint.key()) + "/disconnect", body)));
    CO_TRY(co_await api_.command(json_request("POST", network_path(endpoint.key()) + "/connect", body)));
    has_any = true;
  }
  co_return has_any;
}

}  // namespace drover
