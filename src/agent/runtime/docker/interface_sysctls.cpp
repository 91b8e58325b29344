#include "agent/runtime/docker/interface_sysctls.hpp"

#include <algorithm>
#include <array>

#include "model/network.hpp"

namespace drover {
namespace {

constexpr std::int64_t api_with_endpoint_sysctls = 46;

/// `net.FAMILY.KIND.INTERFACE.SETTING` with `to` as its interface. Nothing unless its interface is `from`.
std::optional<std::string> with_interface(std::string_view key, std::string_view from, std::string_view to) {
  Strings parts;
  for (const std::string_view part : split(key, '.')) parts.emplace_back(part);
  if (parts.size() < 5 || parts[0] != "net" || lowercase(parts[3]) != lowercase(from)) return std::nullopt;
  parts[3] = to;
  return join(parts, ".");
}

void move_to_endpoint(json::object& body, const std::string& network, const std::string& given) {
  Strings settings;
  for (const auto& [key, value] : Peek(body)["HostConfig"]["Sysctls"].texts()) {
    const std::optional<std::string> general = with_interface(key, "eth0", "IFNAME");
    if (!general) continue;
    settings.push_back(fmt::format("{}={}", *general, value));
    object_in(body, "HostConfig.Sysctls").erase(key);
  }
  if (settings.empty()) return;
  // The endpoint's own go last, so they win, as when the engine does this itself.
  if (!given.empty()) settings.push_back(given);
  json::object& endpoint = object_at(object_in(body, "NetworkingConfig.EndpointsConfig"), network);
  object_at(endpoint, "DriverOpts")[endpoint_sysctls_option] = join(settings, ",");
}

void move_to_host_config(json::object& body, const std::string& given) {
  for (const std::string_view setting : split(given, ',')) {
    const auto halves = cut(setting, '=');
    if (!halves) continue;
    // A key that names no interface is left for the engine to judge.
    const std::string key = with_interface(halves->first, "IFNAME", "eth0").value_or(std::string(halves->first));
    object_in(body, "HostConfig.Sysctls")[key] = halves->second;
  }
}

}  // namespace

void place_interface_sysctls(json::object& body, std::int64_t api_version) {
  std::string network = Peek(body)["HostConfig"]["NetworkMode"].text();
  if (network == "host" || network == "none" || network.starts_with("container:")) return;
  const Peek endpoints = Peek(body)["NetworkingConfig"]["EndpointsConfig"];
  if (network.empty() || network == "default") network = endpoints["default"].exists() ? "default" : "bridge";
  const std::string given = endpoints[network]["DriverOpts"][endpoint_sysctls_option].text();
  if (api_version >= api_with_endpoint_sysctls) {
    move_to_endpoint(body, network, given);
  } else {
    move_to_host_config(body, given);
  }
}

bool is_refusal_of_interface_sysctl(std::string_view message) {
  return std::ranges::all_of(std::array{"sys/net/", "/eth0/", "no such file"},
                             [&](const char* words) { return message.find(words) != std::string_view::npos; });
}

}  // namespace drover
