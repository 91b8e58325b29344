#include "state/gpus.hpp"

#include <algorithm>
#include <functional>
#include <set>

namespace drover {

const GpuDevice* find_gpu(const Node& node, std::string_view name) {
  const std::vector<GpuDevice>& devices = node.status.gpu_devices;
  // One that is missing comes last, since another may have taken its index.
  const auto found = std::ranges::find_if(devices, [&](const GpuDevice& device) { return device.is_called(name); });
  return found == devices.end() ? nullptr : &*found;
}

std::int64_t free_of_gpu(const NodeView& node, std::string_view id, ReplicasGone gone) {
  std::int64_t free = whole_gpu;
  for (const GpuHold& hold : node.gpus) {
    // By name, since a victim's object is replaced when its stop begins. One that is idle holds nothing.
    const auto is_holder = [&](const Replica* replica) {
      return replica->meta.name == hold.holder->meta.name && replica->meta.ns == hold.holder->meta.ns;
    };
    if (hold.id == id && std::ranges::none_of(gone, is_holder)) free -= hold.share;
  }
  return std::max<std::int64_t>(free, 0);
}

std::vector<GpuRoom> gpu_rooms_for(const NodeView& node, const Needs& needs, ReplicasGone gone) {
  const std::int64_t amount = needs.resources[gpu_resource];
  std::vector<GpuRoom> rooms;
  for (const std::string& id : node.node->status.gpus) {
    const std::int64_t free = free_of_gpu(node, id, gone);
    if (free == 0 || free < gpu_share_of(amount)) continue;
    const GpuRoom room{id, find_gpu(*node.node, id), free};
    if (room.device == nullptr ? needs.gpu_demand.empty() : needs.gpu_demand.is_met_by(*room.device, amount))
      rooms.push_back(room);
  }
  return rooms;
}

std::int64_t free_gpus_for(const NodeView& node, const Needs& needs, ReplicasGone gone,
                           std::span<const Needs* const> reserved) {
  const std::int64_t amount = needs.resources[gpu_resource];
  const std::int64_t share = amount == 0 ? whole_gpu : gpu_share_of(amount);
  std::vector<std::int64_t> usable;
  for (const GpuRoom& room : gpu_rooms_for(node, needs, gone)) usable.push_back(room.free / share * share);

  // A replica that asks for something else has not chosen its GPUs yet, so it is taken to get the roomiest.
  std::int64_t free = 0;
  std::int64_t taken = 0;
  for (const Needs* other : reserved) {
    const std::int64_t theirs = other->resources[gpu_resource];
    if (theirs == amount && other->gpu_demand == needs.gpu_demand) {
      free -= theirs;
    } else {
      taken += gpu_count_of(theirs);
    }
  }
  if (taken > 0) std::ranges::sort(usable, std::greater());
  for (std::int64_t at = taken; at < std::ssize(usable); ++at) free += usable[at];
  return free;
}

Strings gpus_named_by(const Node& node, const Needs& needs) {
  if (needs.wants_all_gpus) return node.status.gpus;
  const bool knows_uuids =
      std::ranges::any_of(node.status.gpu_devices, [](const GpuDevice& device) { return !device.uuid.empty(); });
  Strings ids;
  for (const std::string& name : needs.gpus) {
    // Without NVML, which GPU a UUID stands for shows only once the container holds it.
    if (!knows_uuids && !parse_integer(name)) continue;
    const GpuDevice* device = find_gpu(node, name);
    const std::string& id = device == nullptr ? name : device->id();
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

std::int64_t gpus_that_could_fit(const Node& node, const Needs& needs) {
  const std::int64_t amount = needs.resources[gpu_resource];
  std::int64_t count = std::ranges::count_if(node.status.gpu_devices, [&](const GpuDevice& device) {
    return device.state != GpuState::reserved && device.state != GpuState::partitioned &&
           needs.gpu_demand.is_met_by(device, amount);
  });
  if (node.status.gpu_devices.empty() && needs.gpu_demand.empty())
    count = std::max(std::ssize(node.status.gpus), Resources::of(node.status.capacity)[gpu_resource] / whole_gpu);
  const std::int64_t share = amount == 0 ? whole_gpu : gpu_share_of(amount);
  return count * (whole_gpu / share * share);
}

std::optional<std::string> why_gpus_never_fit(const Node& node, const Needs& needs) {
  const std::int64_t most = gpus_that_could_fit(node, needs);
  if (most >= needs.resources[gpu_resource]) return std::nullopt;
  if (most > 0) return fmt::format("has only {}{}", counted(most / whole_gpu, "GPU"), needs.gpu_demand.in_words());
  const bool has_instances =
      std::ranges::any_of(node.status.gpu_devices, [](const GpuDevice& device) { return !device.parent.empty(); });
  if (has_instances && needs.resources[gpu_resource] > whole_gpu)
    return fmt::format("has no whole GPU{}, and a replica gets at most one MIG instance", needs.gpu_demand.in_words());
  const bool is_for_share = needs.resources[gpu_resource] < whole_gpu && needs.gpu_demand.memory_bytes != 0;
  // A project's users cannot list the nodes, so this is where they learn what there is.
  std::set<std::string> kinds;
  for (const GpuDevice& device : node.status.gpu_devices) {
    if (!device.model.empty() && device.state != GpuState::reserved && device.state != GpuState::partitioned)
      kinds.insert(fmt::format("{} with {}Mi", device.model, device.memory.whole() >> 20U));
  }
  return fmt::format("has no GPU{}{}{}", needs.gpu_demand.in_words(), is_for_share ? " in a share of that size" : "",
                     kinds.empty() ? "" : fmt::format(" (only {})", join_some({kinds.begin(), kinds.end()})));
}

}  // namespace drover
