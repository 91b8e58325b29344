#include "agent/runtime/docker/endpoints.hpp"

namespace drover {
namespace {

/// Has a create body join `network`, as `endpoint` says, in place of the networks that are `replaced`.
void move_onto(json::object& body, const std::string& network, json::object endpoint, const Strings& replaced) {
  const auto is_replaced = [&](std::string_view name) {
    return std::ranges::count(replaced, is_built_in_network(name) ? default_network : name) > 0;
  };
  json::object endpoints;
  const Strings links = links_in(Peek(body));
  for (const auto& given : Peek(body)["NetworkingConfig"]["EndpointsConfig"].members()) {
    const Peek settings(given.value());
    if (!is_replaced(given.key())) {
      endpoints[given.key()] = given.value();
      continue;
    }

    if (!settings["MacAddress"].text().empty()) endpoint["MacAddress"] = settings["MacAddress"].text();
    if (const std::string sysctls = settings["DriverOpts"][endpoint_sysctls_option].text(); !sysctls.empty())
      object_at(endpoint, "DriverOpts")[endpoint_sysctls_option] = sysctls;
  }
  if (!links.empty()) endpoint["Links"] = string_list(links);
  endpoints[network] = std::move(endpoint);
  object_at(body, "NetworkingConfig")["EndpointsConfig"] = std::move(endpoints);
  const std::string mode = Peek(body)["HostConfig"]["NetworkMode"].text();
  if (is_replaced(mode) || is_built_in_network(mode)) object_at(body, "HostConfig")["NetworkMode"] = network;
}

void add_aliases(json::object& body, const NetworkAttachments& aliases) {
  for (const auto& [network, names] : aliases) {
    if (!Peek(body)["NetworkingConfig"]["EndpointsConfig"][network].exists()) continue;
    json::object& endpoint = object_at(object_in(body, "NetworkingConfig.EndpointsConfig"), network);
    for (const std::string& name : names) array_at(endpoint, "Aliases").emplace_back(name);
  }
}

}  // namespace

void add_endpoints(const SandboxSpec& sandbox, json::object& body) {
  add_aliases(body, sandbox.aliases);
  // The sandbox takes the host's network, another container's, or none.
  if (network_attachments_in(Peek(body)).empty()) return;
  if (const std::optional<SandboxInterface>& interface = sandbox.interface) {
    json::object endpoint;
    if (interface->address) {
      object_at(endpoint, "IPAMConfig")["IPv4Address"] = interface->address.text();
    }
    if (!interface->aliases.empty()) endpoint["Aliases"] = string_list(interface->aliases);
    move_onto(body, interface->network, std::move(endpoint), interface->replaces);
  }
  if (sandbox.name_server) object_at(body, "HostConfig")["Dns"] = string_list({sandbox.name_server.text()});
}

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

}  // namespace drover
