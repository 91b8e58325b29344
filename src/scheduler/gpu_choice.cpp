#include "scheduler/gpu_choice.hpp"

#include <algorithm>
#include <tuple>

namespace drover {
namespace {

using GpuRooms = std::vector<GpuRoom>;

/// How many of `others` NVLink joins the GPU to.
std::int64_t links_to(const GpuRoom& room, const GpuRooms& others) {
  if (room.device == nullptr || room.device->links.empty()) return 0;
  return std::ranges::count_if(others, [&](const GpuRoom& other) {
    return other.device != nullptr && std::ranges::count(room.device->links, other.device->index) > 0;
  });
}

std::int64_t joined_pairs(const GpuRooms& rooms) {
  std::int64_t ends = 0;
  for (const GpuRoom& room : rooms) ends += links_to(room, rooms);
  return ends / 2;
}

/// Puts first the GPUs that other replicas will miss least.
GpuRooms least_wanted_first(const NodeView& node, const GpuRooms& rooms) {
  const auto worth = [&](const GpuRoom& room) {
    // A stopped replica can start again only on the GPUs that it had.
    const bool is_awaited = std::ranges::any_of(node.idle, [&](const Replica* idle) {
      return !idle->spec.run && std::ranges::count(idle->spec.gpus, room.id) > 0;
    });
    return std::tuple(room.free, is_awaited, room.device == nullptr ? 0 : room.device->memory.whole(),
                      links_to(room, rooms));
  };
  std::vector<std::pair<decltype(worth(rooms.front())), std::size_t>> order;
  order.reserve(rooms.size());
  for (const GpuRoom& room : rooms) order.emplace_back(worth(room), order.size());
  std::ranges::sort(order);
  GpuRooms sorted;
  sorted.reserve(rooms.size());
  for (const auto& [key, at] : order) sorted.push_back(rooms[at]);
  return sorted;
}

/// Starts from one GPU, and each time adds the one with the most links to those chosen.
GpuRooms grow_joined_set(GpuRooms left, std::size_t first, std::int64_t count) {
  GpuRooms chosen;
  for (auto next = left.begin() + static_cast<std::ptrdiff_t>(first); std::ssize(chosen) < count && !left.empty();) {
    chosen.push_back(*next);
    left.erase(next);
    next = std::ranges::max_element(left, {}, [&](const GpuRoom& room) { return links_to(room, chosen); });
  }
  return chosen;
}

GpuRooms best_joined(GpuRooms rooms, std::int64_t count) {
  // No host has more GPUs than this with NVLink, and the search is quartic.
  constexpr std::size_t most_searched = 32;
  if (count <= 1 || count >= std::ssize(rooms) || rooms.size() > most_searched || joined_pairs(rooms) == 0) {
    rooms.resize(std::clamp<std::int64_t>(count, 0, std::ssize(rooms)));
    return rooms;
  }
  GpuRooms best;
  std::int64_t most_pairs = -1;
  for (std::size_t first = 0; first < rooms.size() && most_pairs < count * (count - 1) / 2; ++first) {
    GpuRooms chosen = grow_joined_set(rooms, first, count);
    const std::int64_t pairs = joined_pairs(chosen);
    if (pairs <= most_pairs) continue;
    most_pairs = pairs;
    best = std::move(chosen);
  }
  return best;
}

}  // namespace

Strings choose_gpus(const NodeView& node, const Needs& needs, ReplicasGone gone) {
  Strings ids = gpus_named_by(*node.node, needs);
  GpuRooms rooms = gpu_rooms_for(node, needs, gone);
  std::erase_if(rooms, [&](const GpuRoom& room) { return std::ranges::count(ids, room.id) > 0; });
  const std::int64_t lacking = gpu_count_of(needs.resources[gpu_resource]) - std::ssize(ids);
  GpuRooms chosen = best_joined(least_wanted_first(node, rooms), lacking);
  std::ranges::sort(chosen, {},
                    [&](const GpuRoom& room) { return std::ranges::find(node.node->status.gpus, room.id); });
  for (const GpuRoom& room : chosen) ids.emplace_back(room.id);
  return ids;
}

std::int64_t gpu_misfit(const NodeView& node, const Needs& needs) {
  const std::int64_t amount = needs.resources[gpu_resource];
  if (amount == 0 || amount == whole_gpu) return 0;
  const GpuRooms rooms = gpu_rooms_for(node, needs);
  if (amount < whole_gpu)
    return std::ranges::any_of(rooms, [](const GpuRoom& room) { return room.free < whole_gpu; }) ? 0 : 1;
  const std::int64_t count = gpu_count_of(amount);
  return (count * (count - 1) / 2) - joined_pairs(best_joined(rooms, count));
}

}  // namespace drover
