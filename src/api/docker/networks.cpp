#include "api/docker/networks.hpp"

#include <algorithm>

#include "api/docker/containers/lookup.hpp"
#include "api/docker/filters.hpp"
#include "api/docker/network_attachments.hpp"
#include "api/docker/routes.hpp"
#include "cluster/admission.hpp"
#include "cluster/deletion.hpp"
#include "cluster/relations.hpp"
#include "dispatcher/engines.hpp"
#include "state/indexes/networks.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

std::string network_path(std::string_view name, std::string_view action = {}) {
  return fmt::format("/networks/{}{}{}", escape_segment(name), action.empty() ? "" : "/", action);
}

Failure no_such_network(std::string_view name) {
  return fail(Code::not_found, "network {} not found", printable(name));
}

json::object entry_of(const Network& network) {
  json::object entry{{"Driver", "bridge"}, {"Scope", "local"},    {"EnableIPv6", false},
                     {"Internal", false},  {"Attachable", false}, {"Ingress", false}};
  for (const char* field : {"Containers", "Options", "Labels"}) object_at(entry, field);
  object_at(entry, "IPAM") = {{"Driver", "default"}, {"Config", json::array()}};
  for (const auto& member : network.spec.docker) {
    if (!is_blank(member.value()) && member.key() != "CheckDuplicate") entry[member.key()] = member.value();
  }
  entry["Name"] = network.spec.engine_name;
  entry["Id"] = network.docker_id();
  entry["Created"] = format_time(network.meta.created);
  return entry;
}

/// The nodes to ask about a network that is none of ours. A caller that is held to a namespace sees no such thing.
Strings nodes_with_stranger(const Call& call) {
  if (!call.caller.ns.empty()) return {};
  const Strings holders = call.nodes.nodes_with_network(call.subject);
  return holders.empty() ? call.nodes.engines() : holders;
}

/// The nodes that have the network, or have been given a container that needs it.
Strings nodes_on(const Call& call, const Network& network) {
  Strings nodes = call.nodes.nodes_with_network(network.spec.engine_name);
  for (const Replica* user : call.state().users_of(network)) {
    if (user->is_placed() && !user->network_attachments().contains(network.spec.engine_name) &&
        std::ranges::count(nodes, user->spec.node) == 0)
      nodes.push_back(user->spec.node);
  }
  return nodes;
}

/// The first node's description, with the containers of all.
std::optional<json::object> merged(const Call& call, const NameMap<Result<json::value>>& answers) {
  std::optional<json::object> whole;
  json::object members;
  for (const auto& [node, answer] : answers) {
    if (!answer) continue;
    if (!whole) whole = Peek(*answer).members();
    for (const auto& member : Peek(*answer)["Containers"].members()) {
      if (call.caller.ns.empty() || find_container(call, member.key())) members[member.key()] = member.value();
    }
  }
  if (whole) (*whole)["Containers"] = std::move(members);
  if (whole) (*whole)["Labels"] = string_map(users_labels(Peek(*whole)["Labels"].texts()));
  return whole;
}

bool passes(const Filters& filters, Peek network) {
  const std::string name = network["Name"].text();
  return filters.passes_pattern("name", name) && filters.passes_pattern("id", network["Id"].text()) &&
         filters.passes_labels(network["Labels"].texts()) &&
         filters.passes_exactly("driver", network["Driver"].text()) &&
         filters.passes_exactly("scope", network["Scope"].text()) &&
         filters.passes_exactly("type", is_built_in_network(name) ? "builtin" : "custom");
}

/// Of an endpoint, a project may give only the names that it is known by.
Result<json::object> connection_body(const Call& call, const Found& found, Peek given) {
  json::object body{{"Container", found.id()}, {"Force", given["Force"].is_true()}};
  json::object& endpoint = object_at(body, "EndpointConfig") = given["EndpointConfig"].members();
  for (const auto& member : endpoint) {
    if (member.key() != "Aliases" && !is_blank(member.value()))
      TRY(require_admin(call.caller, "set an endpoint's " + printable(member.key())));
  }
  return body;
}

}  // namespace

const Network* find_network(const Call& call, std::string_view reference) {
  if (const Network* named = call.state().index<NetworkIndex>().called(reference))
    return call.sees(named->meta.ns) ? named : nullptr;
  const Network* found = nullptr;
  for (const ObjectPtr& object :
       is_built_in_network(reference) ? std::vector<ObjectPtr>() : call.state().list(Network::info(), call.caller.ns)) {
    if (object->as<Network>()->docker_id().starts_with(reference) &&
        std::exchange(found, object->as<Network>()) != nullptr)
      return nullptr;
  }
  return found;
}

Reply create_network(Call& call) {
  const std::string ns = call.usual_namespace();
  CO_TRY(authorize(call.caller, Verb::write, Network::info(), ns, ""));
  CO_TRY_LET(body, call.body());
  const std::string name = Peek(body)["Name"].text();
  body.erase("Name");
  if (!call.nodes.nodes_with_network(name).empty())
    co_await refresh_nodes(call.nodes, call.nodes.nodes_with_network(name));
  if (call.state().index<NetworkIndex>().called(name) != nullptr || call.nodes.has_unmanaged_network(name))
    co_return fail(Code::conflict, "network with name {} already exists", printable(name));

  Transaction transaction(call.cluster);
  std::string own_name = short_name_from(name);
  if (call.state().get<Network>(ns, own_name) != nullptr) own_name += "-" + transaction.random().name_suffix();
  CO_TRY_LET(admitted, create_object(transaction, Network::info(),
                                     {{"apiVersion", Network::info().api_version()},
                                      {"kind", "Network"},
                                      {"metadata", json::object{{"name", own_name}, {"namespace", ns}}},
                                      {"spec", json::object{{"engineName", name}, {"docker", body}}}}));
  CO_TRY(accept_change(transaction, call.caller, admitted));
  CO_TRY(transaction.commit());
  co_return reply_with(json::object{{"Id", admitted.object->as<Network>()->docker_id()}, {"Warning", ""}}, 201);
}

Reply list_networks(Call& call) {
  CO_TRY_LET(filters, Filters::of(call, "driver id label name scope type"));
  NameMap<json::object> entries;
  for (const ObjectPtr& network : call.state().list(Network::info(), call.caller.ns))
    entries[network->as<Network>()->spec.engine_name] = entry_of(*network->as<Network>());
  const Strings nodes = call.caller.ns.empty() ? call.nodes.engines() : Strings();
  for (const auto& [node, answer] : co_await ask_each(call, nodes, {"GET", "/networks"})) {
    for (const Peek network : answer ? Peek(*answer).items() : std::vector<Peek>()) {
      if (!network["Labels"][labels::network].exists()) entries.emplace(network["Name"].text(), network.members());
    }
  }
  json::array all;
  for (auto& [name, entry] : entries) {
    if (passes(filters, Peek(entry))) all.emplace_back(std::move(entry));
  }
  co_return reply_with(all);
}

Reply inspect_network(Call& call) {
  const Network* network = find_network(call, call.subject);
  if (network == nullptr) {
    const auto whole =
        merged(call, co_await ask_each(call, nodes_with_stranger(call), {"GET", network_path(call.subject)}));
    co_return whole ? Result<HttpResponse>(reply_with(*whole)) : no_such_network(call.subject);
  }
  const json::object own = entry_of(*network);
  const json::object attached = attached_containers(call, *network);
  const std::string name = network->spec.engine_name;
  json::object entry =
      merged(call, co_await ask_each(call, nodes_on(call, *network), {"GET", network_path(name)})).value_or(own);
  for (const char* field : {"Id", "Created"}) entry[field] = own.at(field);
  for (const auto& member : attached) object_at(entry, "Containers")[member.key()] = member.value();
  co_return reply_with(entry);
}

Reply remove_network(Call& call) {
  const Network* found = find_network(call, call.subject);
  if (found == nullptr) {
    if (nodes_with_stranger(call).empty() || call.nodes.nodes_with_network(call.subject).empty())
      co_return no_such_network(call.subject);
    co_return fail(Code::forbidden, "the network {} is not Drover's to remove", quote(call.subject));
  }
  const Network network = *found;
  call.touched.emplace(network.meta.ns, qualified("network", network.spec.engine_name));
  CO_TRY(authorize(call.caller, Verb::write, Network::info(), network.meta.ns, ""));
  if (!call.state().users_of(network).empty())
    co_return fail(Code::forbidden, "error while removing network: network {} id {} has active endpoints",
                   network.spec.engine_name, network.docker_id());
  // The engines know of containers that were connected later. A node that is away removes its own when it is back.
  const HttpRequest request{"GET", network_path(network.spec.engine_name)};
  for (const auto& [node, answer] : co_await ask_each(call, nodes_on(call, network), request)) {
    if (answer && Peek(*answer)["Labels"][labels::network].text() == network.meta.uid)
      CO_TRY(co_await ask(call, node, {"DELETE", request.path}));
  }
  Transaction transaction(call.cluster);
  if (const auto* still = call.state().get<Network>(network.meta.ns, network.meta.name);
      still != nullptr && still->meta.uid == network.meta.uid)
    CO_TRY(delete_object(transaction, *still));
  CO_TRY(transaction.commit());
  co_return no_content();
}

namespace {

/// An engine would agree, and give no interface to a container that the agent has wired.
Task<Result<>> check_engine_can_connect(const Call& call, const Found& found, std::string network) {
  CO_TRY_LET(inspection, co_await ask(call, found.node(), {"GET", found.engine_path("json")}));
  if (!Peek(inspection)["Config"]["Labels"][labels::wiring].exists()) co_return {};
  co_return fail(Code::conflict,
                 "the network {0} lives in the engine, which can join {1} to it only at its creation; name the network "
                 "in its workload, or run its node with --engine-networking",
                 network, found.name());
}

}  // namespace

Reply connect_or_disconnect(Call& call) {
  CO_TRY_LET(given, call.body());
  const Network* network = find_network(call, call.subject);
  if (network == nullptr && !call.caller.ns.empty() && call.subject != "bridge")
    co_return no_such_network(call.subject);
  const std::string name = std::exchange(call.subject, Peek(given)["Container"].text());
  CO_TRY_LET(found, subject_of(call, Access::enter));
  CO_TRY_LET(body, connection_body(call, found, Peek(given)));
  const auto* node = call.state().get<Node>("", found.node());
  const bool is_logical = network == nullptr ? name == default_network : network->spec.spans_nodes();
  if (is_logical && (found.replica->spec.address || (node != nullptr && node->is_routed() && network != nullptr))) {
    CO_TRY(co_await change_attachment(call, found, network == nullptr ? name : network->spec.engine_name,
                                      Peek(body)["EndpointConfig"]));
    co_return HttpResponse{200};
  }
  if (call.action == "connect" && found.replica->spec.address)
    CO_TRY(co_await check_engine_can_connect(call, found, name));
  const std::string path = network_path(network == nullptr ? name : network->spec.engine_name, call.action);
  if (network != nullptr && call.action == "connect") {
    wire::Attach request{.purpose = wire::Purpose::network};
    request.network.emplace({network->meta.uid, network->spec});
    CO_TRY(co_await call.nodes.attach(found.node(), std::move(request)));
    co_await call.nodes.refresh(found.node());
  }
  call.request.body = to_json(body);
  co_return co_await pass_on(call, found.node(), path);
}

}  // namespace drover::docker
