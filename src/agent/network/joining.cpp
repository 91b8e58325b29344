#include "agent/network/joining.hpp"

namespace drover {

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

bool mounts_resolv_conf(Peek body) {
  const auto mounts_it = [](Peek mount) { return mount["Target"].text() == resolv_conf_path; };
  const auto binds_it = [](Peek bind) {
    return (bind.text() + ":").find(fmt::format(":{}:", resolv_conf_path)) != std::string::npos;
  };
  return std::ranges::any_of(body["HostConfig"]["Mounts"].items(), mounts_it) ||
         std::ranges::any_of(body["HostConfig"]["Binds"].items(), binds_it);
}

void mount_resolv_conf(json::object& body, const std::string& file, bool read_only) {
  array_at(object_at(body, "HostConfig"), "Mounts")
      .emplace_back(
          json::object{{"Type", "bind"}, {"Source", file}, {"Target", resolv_conf_path}, {"ReadOnly", read_only}});
}

}  // namespace drover
