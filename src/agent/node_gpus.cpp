#include "agent/node_gpus.hpp"

#include <algorithm>

#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

std::int64_t number_of(const Gpu& gpu) { return parse_integer(split(gpu.index, ':').front()).value_or(0); }

/// Those that were found, and without NVML's word, as many more as `--capacity` tells of.
std::vector<Gpu> gpus_to_describe(const AgentSettings& settings, const GpuFacts& facts) {
  std::vector<Gpu> gpus = facts.found;
  const Quantity* given = lookup(settings.capacity, gpu_resource);
  if (given == nullptr || (facts.has_nvml && !gpus.empty())) return gpus;
  while (std::ssize(gpus) < given->whole()) gpus.push_back({std::to_string(gpus.size())});
  return gpus;
}

/// How many of the first GPUs count.
std::int64_t most_gpus_counted(const AgentSettings& settings, const GpuFacts& facts) {
  if (const Quantity* given = lookup(settings.capacity, gpu_resource)) return given->whole();
  // A replica would be charged a GPU, and start without it.
  return facts.delivery == GpuDelivery::none ? 0 : std::numeric_limits<std::int64_t>::max();
}

bool is_claimed(const Gpu& gpu, const std::vector<GpuClaim>& claims) {
  return std::ranges::any_of(claims, [&](const GpuClaim& claim) {
    const auto is_this = [&](const std::string& id) {
      return gpu.is_called(id) || (!gpu.parent.empty() && (id == gpu.parent || parse_integer(id) == number_of(gpu)));
    };
    // Asked for a number of them, the runtime gives the first.
    return number_of(gpu) < claim.count || std::ranges::any_of(claim.ids, is_this);
  });
}

}  // namespace

bool counts_gpus(const AgentSettings& settings, const GpuFacts& facts) {
  return most_gpus_counted(settings, facts) > 0 && !gpus_to_describe(settings, facts).empty();
}

std::vector<GpuClaim> foreign_gpu_claims(const Host& host, const Inventory& inventory) {
  std::vector<GpuClaim> claims;
  for (const ListedContainer& container : inventory.containers) {
    if (container.state == RunState::exited || (container.gpus.count == 0 && container.gpus.ids.empty())) continue;
    const bool is_known = container.is_replica && has_labels(container.labels, host.node_labels()) &&
                          (container.labels.contains(labels::gpus) || container.state == RunState::created);
    if (!is_known) claims.push_back(container.gpus);
  }
  return claims;
}

void describe_gpus(const Host& host, const std::vector<GpuClaim>& claims, NodeStatus& status) {
  const std::int64_t most = most_gpus_counted(host.settings, host.gpus);
  const std::int64_t kept_back = host.settings.reserve[gpu_resource] / whole_gpu;
  status.gpus.clear();
  status.gpu_devices.clear();
  status.gpu_failure = host.gpus.failure;
  std::int64_t capacity = 0;
  std::int64_t place = 0;
  std::int64_t next_number = 0;
  for (const Gpu& gpu : gpus_to_describe(host.settings, host.gpus)) {
    GpuDevice& device = status.gpu_devices.emplace_back(
        GpuDevice{gpu.index, host.gpus.has_nvml ? gpu.uuid : "", gpu.model, Quantity::of_bytes(gpu.memory_bytes),
                  gpu.parent, gpu.links, GpuState::partitioned, gpu.fault, gpu.fault_time});
    // One that has vanished keeps its place, or `--reserve` and `--capacity` would pass to others.
    place += std::max<std::int64_t>(number_of(gpu) - next_number, 0);
    next_number = number_of(gpu) + 1;
    if (gpu.is_partitioned) continue;
    device.state = is_claimed(gpu, claims) ? GpuState::claimed : GpuState::available;
    if (host.gpus.has_nvml && !host.gpus.failure.empty()) device.state = GpuState::unknown;
    if (place < kept_back || place >= most) device.state = GpuState::reserved;
    if (place++ < most) ++capacity;
    if (device.state == GpuState::available) status.gpus.push_back(device.id());
  }
  const std::string name(gpu_resource);
  status.capacity.erase(name);
  status.allocatable.erase(name);
  if (capacity == 0) return;
  status.capacity[name] = quantity_of(name, capacity * whole_gpu);
  status.allocatable[name] = quantity_of(name, std::ssize(status.gpus) * whole_gpu);
}

}  // namespace drover
