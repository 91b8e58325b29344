#include "api/docker/network_attachments.hpp"

#include "cluster/transaction.hpp"
#include "state/indexes/networks.hpp"

namespace drover::docker {
namespace {

/// From API 1.45 an engine shows the network mode `default` as `bridge`.
std::string default_mode_on(const Node* node) {
  const auto halves = node == nullptr ? std::nullopt : cut(node->status.engine_api, '.');
  return halves && parse_integer(halves->second).value_or(0) >= 45 ? "bridge" : "default";
}

void drop_own_resolv_conf(json::object& parent, std::string_view target_field) {
  json::value* mounts = parent.if_contains("Mounts");
  if (mounts == nullptr || !mounts->is_array()) return;
  json::array& all = mounts->get_array();
  all.erase(std::remove_if(all.begin(), all.end(),
                           [&](const json::value& mount) {
                             return Peek(mount)[target_field].text() == resolv_conf_path &&
                                    Peek(mount)["Source"].text().find("/resolvers/") != std::string::npos;
                           }),
            all.end());
}

void restore_host_config(Peek given, const std::string& default_mode, json::object& container) {
  json::object& shown = object_at(container, "HostConfig");
  if (Peek(shown)["NetworkMode"].text().starts_with(own_network_prefix)) {
    const std::string mode = given["NetworkMode"].text();
    shown["NetworkMode"] = mode.empty() || mode == "default" ? default_mode : mode;
  }
  // Those of the interface may have gone to its endpoint.
  if (!given["Sysctls"].members().empty() && shown.contains("Sysctls")) shown["Sysctls"] = given["Sysctls"].members();
  const json::value* dns = given.members().if_contains("Dns");
  if (shown.contains("Dns")) shown["Dns"] = dns == nullptr ? json::value() : *dns;
  drop_own_resolv_conf(shown, "Target");
  if (Peek(shown)["Mounts"].items().empty()) shown.erase("Mounts");
  drop_own_resolv_conf(container, "Destination");
}

}  // namespace

bool reaches_across_nodes(const State& state, const Network& network) {
  const auto is_local = [](const NodeView* view) { return view->node->status.network.mode == NetworkMode::local; };
  return network.spec.spans_nodes() && std::ranges::none_of(state.nodes_by_load(), is_local);
}

void show_networks(const State& state, const Found& found, json::object& container) {
  const Replica& replica = *found.replica;
  json::object& settings = object_at(container, "NetworkSettings");
  json::object shown;
  for (const auto& endpoint : object_at(settings, "Networks")) {
    if (!endpoint.key().starts_with(own_network_prefix)) {
      shown[endpoint.key()] = endpoint.value();
      continue;
    }
    for (const auto& [name, aliases] : replica.network_attachments()) {
      json::object& copy = object_at(shown, name) = Peek(endpoint.value()).members();
      copy["Aliases"] = aliases.empty() ? json::value() : json::value(string_list(aliases));
      copy["IPAMConfig"] = nullptr;
      for (const char* field : {"IPAddress", "IPPrefixLen", "Gateway", "MacAddress"}) {
        if (name == default_network && settings.contains(field)) settings[field] = copy[field];
      }
    }
    const auto all = state.revision_of(replica).revision->spec.replica_template.all_containers();
    restore_host_config((*std::ranges::find(all, found.container, &Container::name))->docker.host_config(),
                        default_mode_on(state.get<Node>("", replica.spec.node)), container);
  }
  for (auto& endpoint : shown) {
    const Network* network = state.index<NetworkIndex>().called(endpoint.key());
    if (network != nullptr && !Peek(endpoint.value())["NetworkID"].text().empty())
      endpoint.value().as_object()["NetworkID"] = network->docker_id();
  }
  settings["Networks"] = std::move(shown);
}

json::object attached_containers(const Call& call, const Network& network) {
  json::object all;
  for (const Replica* replica : call.state().plugged_into(network.spec.engine_name)) {
    if (replica->is_idle() || !call.sees(replica->meta.ns)) continue;
    const std::string& container =
        call.state().revision_of(*replica).revision->spec.replica_template.containers.front().name;
    all[replica->docker_id(container)] =
        json::object{{"Name", replica->docker_name(container)},
                     {"EndpointID", ""},
                     {"MacAddress", ""},
                     {"IPv4Address",
                      fmt::format("{}/{}", replica->spec.address.text(), call.state().network_settings().node_prefix)},
                     {"IPv6Address", ""}};
  }
  return all;
}

Result<> check_endpoint(std::string_view network, Peek endpoint) {
  for (const char* field : {"IPAMConfig", "DriverOpts"}) {
    json::object given = endpoint[field].members();
    given.erase(endpoint_sysctls_option);
    if (!is_blank(given))
      return fail(
          Code::bad_request,
          "the network {} spans the nodes, so an endpoint there takes no {}; that needs a network with a --subnet",
          quote(network), field);
  }
  for (const Peek alias : endpoint["Aliases"].items()) {
    if (check_data_key(alias.text()))
      return fail(Code::bad_request, "the alias {} is no name for DNS: use letters, digits and - _ .",
                  quote(alias.text()));
  }
  return {};
}

Task<Result<>> change_attachment(const Call& call, const Found& found, std::string network, Peek endpoint) {
  const Replica& replica = *found.replica;
  const bool connects = call.action == "connect";
  if (!replica.spec.address)
    co_return fail(Code::conflict,
                   "{} has no address in the cluster, which it would need there; make it anew with --network {}",
                   found.name(), network);
  if (connects == replica.network_attachments().contains(network))
    co_return connects
        ? fail(Code::forbidden, "endpoint with name {} already exists in network {}", found.name(), network)
        : fail(Code::failed, "container {} is not connected to network {}", found.id(), network);
  CO_TRY(check_endpoint(network, endpoint));
  if (!endpoint["Links"].items().empty())
    co_return fail(Code::not_allowed, "a link after create is not supported by Drover; use an alias");
  if (!is_blank(endpoint["DriverOpts"].members()))
    co_return fail(Code::not_allowed,
                   "the network {} shares the container's one interface, whose sysctls can be given only at create",
                   quote(network));
  NetworkAttachments network_attachments = replica.network_attachments();
  if (connects) network_attachments[network];
  for (const Peek alias : endpoint["Aliases"].items()) network_attachments[network].push_back(alias.text());
  if (!connects) network_attachments.erase(network);
  {
    Transaction transaction(call.cluster);
    transaction.edit(replica, [&](Replica& next) { next.spec.networks.emplace(std::move(network_attachments)); });
    CO_TRY(transaction.commit());
  }
  co_await call.nodes.directory().until_told();
  co_return {};
}

}  // namespace drover::docker
