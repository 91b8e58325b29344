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

Strings gpus_to_hand_out(const Host& host, std::vector<Gpu> gpus, const Inventory& inventory) {
  gpus.erase(gpus.begin(), gpus.begin() + std::min(host.settings.reserve[gpu_resource] / whole_gpu, std::ssize(gpus)));
  for (const ListedContainer& container : inventory.containers) {
    if (container.state == RunState::exited ||
        (is_ours(host, container) && (container.labels.contains(labels::gpus) || container.state == RunState::created)))
      continue;
    // Asked for a number of them, the runtime gives the first.
    std::erase_if(gpus, [&](const Gpu& gpu) {
      const auto is_this = [&](const std::string& id) { return gpu.is_called(id); };
      return parse_integer(gpu.index).value_or(0) < container.gpus.count ||
             std::ranges::any_of(container.gpus.ids, is_this);
    });
  }
  Strings numbers(gpus.size());
  std::ranges::transform(gpus, numbers.begin(), &Gpu::index);
  return numbers;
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

std::vector<Gpu> gpus_of(const AgentSettings& settings, const RuntimeFacts& runtime) {
  std::vector<Gpu> gpus = runtime.gpus.found;
  const Quantity* given = lookup(settings.capacity, gpu_resource);
  // A replica would be charged a GPU, and start without it.
  if (given == nullptr && runtime.gpus.delivery == GpuDelivery::none) return {};
  if (given == nullptr) return gpus;
  while (std::ssize(gpus) < given->whole()) gpus.push_back({std::to_string(gpus.size())});
  gpus.resize(given->whole());
  return gpus;
}

NodeStatus status_with_runtime(const Host& host, const RuntimeFacts& runtime, const Inventory& inventory) {
  const AgentSettings& settings = host.settings;
  const std::vector<Gpu> gpus = gpus_of(settings, runtime);
  NodeStatus status{.phase = NodePhase::ready,
                    .address = settings.address,
                    .other_addresses = settings.other_addresses,
                    .network = host.network == nullptr ? NodeNetwork() : host.network->status(),
                    .capacity = settings.capacity,
                    .gpus = gpus_to_hand_out(host, gpus, inventory),
                    .volumes = volumes_in(host, inventory),
                    .compose_projects = inventory.compose_projects,
                    .engine_labels = runtime.labels,
                    .agent_labels = settings.labels,
                    .agent_groups = settings.groups,
                    .agent_version = std::string(version()),
                    .engine_version = runtime.version,
                    .engine_api = runtime.api_version};
  status.capacity.merge((runtime.capacity + Resources{.replicas = usual_replica_limit}).amounts());
  status.allocatable = Resources::most_of(Resources::of(status.capacity) - settings.reserve, {}).amounts();
  if (gpus.empty()) return status;
  status.capacity[std::string(gpu_resource)] = quantity_of(gpu_resource, std::ssize(gpus) * whole_gpu);
  status.allocatable[std::string(gpu_resource)] = quantity_of(gpu_resource, std::ssize(status.gpus) * whole_gpu);
  return status;
}

NodeStatus status_without_runtime(const Error& why) {
  return {.message = why.message, .agent_version = std::string(version())};
}

}  // namespace drover
