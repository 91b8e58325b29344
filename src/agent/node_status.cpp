#include "agent/node_status.hpp"

#include "base/version.hpp"
#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::int64_t usual_replica_limit = 1000;

bool is_ours(const Host& host, const ListedContainer& container) {
  return has_labels(container.labels, host.node_labels()) && container.is_replica;
}

NameMap<std::string> volumes_in(const Host& host, const Inventory& inventory) {
  NameMap<std::string> volumes;
  for (const VolumeFacts& volume : inventory.volumes) {
    if (!is_nameless_volume(volume.name) && !volume.labels.contains(labels::uid) &&
        !host.importing.contains(volume.name))
      volumes[volume.name];
  }
  for (const ListedContainer& container : inventory.containers) {
    if (container.state == RunState::exited || container.state == RunState::created || is_ours(host, container))
      continue;
    for (const std::string& name : container.volumes) {
      if (std::string* user = lookup(volumes, name)) *user = std::max(*user, container.name);
    }
  }
  return volumes;
}

}  // namespace

NodeStatus status_with_runtime(const Host& host, const RuntimeFacts& runtime, const Inventory& inventory) {
  const AgentSettings& settings = host.settings;
  NodeStatus status{.phase = NodePhase::ready,
                    .address = settings.address,
                    .other_addresses = settings.other_addresses,
                    .network = host.network == nullptr ? NodeNetwork() : host.network->status(),
                    .capacity = settings.capacity,
                    .volumes = volumes_in(host, inventory),
                    .compose_projects = inventory.compose_projects,
                    .engine_labels = runtime.labels,
                    .agent_labels = settings.labels,
                    .agent_groups = settings.groups,
                    .agent_version = std::string(version()),
                    .engine_version = runtime.version,
                    .engine_api = runtime.api_version,
                    .lacks = host.runtime.capabilities().lacks};
  status.capacity.merge((runtime.capacity + Resources{.replicas = usual_replica_limit}).amounts());
  status.allocatable = Resources::most_of(Resources::of(status.capacity) - settings.reserve, {}).amounts();
  return status;
}

NodeStatus status_without_runtime(const Error& why) {
  return {.message = why.message, .agent_version = std::string(version())};
}

}  // namespace drover
