#include "api/docker/containers/wired_view.hpp"

#include "io/wiring.hpp"
#include "model/network.hpp"
#include "wire/labels.hpp"

namespace drover::docker {
namespace {

/// The agent's files are the gate and /etc/hosts. Gives the source of the latter.
std::string drop_wiring_mounts(json::object& parent, std::string_view target_field) {
  json::value* mounts = parent.if_contains("Mounts");
  if (mounts == nullptr || !mounts->is_array()) return "";
  std::string hosts;
  json::array kept;
  for (json::value& mount : mounts->get_array()) {
    const std::string source = Peek(mount)["Source"].text();
    const std::string target = Peek(mount)[target_field].text();
    const bool is_ours =
        source.find("/wiring/") != std::string::npos && is_among(target, "/etc/hosts /sbin/docker-init");
    if (is_ours && target == "/etc/hosts") hosts = source;
    if (!is_ours) kept.push_back(std::move(mount));
  }
  *mounts = std::move(kept);
  return hosts;
}

void show_exposed_ports(std::string_view exposed, bool is_running, json::object& description, json::object& config) {
  const bool is_listed = &description == &config;
  for (const std::string_view port : split(exposed, ' ')) {
    const auto halves = cut(port, '/');
    if (!halves) continue;
    if (!is_listed) object_at(object_at(config, "ExposedPorts"), port);
    if (is_running && !is_listed) object_in(description, "NetworkSettings.Ports")[port] = nullptr;
    if (is_running && is_listed)
      array_at(description, "Ports")
          .emplace_back(
              json::object{{"PrivatePort", parse_integer(halves->first).value_or(0)}, {"Type", halves->second}});
  }
}

}  // namespace

void show_as_wired_by_engine(json::object& description, json::object& config) {
  if (description.contains("HostConfig")) drop_wiring_mounts(object_at(description, "HostConfig"), "Target");
  const std::string hosts = drop_wiring_mounts(description, "Destination");
  if (hosts.empty()) return;
  if (description.contains("HostsPath")) description["HostsPath"] = hosts;
  const Labels own = Peek(config)["Labels"].texts();
  const std::optional<Wiring> wiring = Wiring::parse(Peek(config)["Labels"][labels::wiring].text());
  if (!wiring) return;
  config.erase("NetworkDisabled");
  object_at(description, "HostConfig").erase("Init");
  const Peek state = Peek(description)["State"];
  const bool is_running = state["Running"].is_true() || is_among(state.text(), "running paused");
  json::object& endpoint = object_at(object_in(description, "NetworkSettings.Networks"), cluster_network_name);
  for (const auto& field : docker_endpoint_of(is_running ? wiring : std::nullopt))
    endpoint[field.key()] = field.value();
  if (const std::string* exposed = lookup(own, labels::exposed))
    show_exposed_ports(*exposed, is_running, description, config);
}

}  // namespace drover::docker
