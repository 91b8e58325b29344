#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "state/views.hpp"

// Which of a node's GPUs a replica could have. Amounts are in thousandths of a GPU.

namespace drover {

using ReplicasGone = std::span<const Replica* const>;

/// The GPU that a node calls `name`, by id or by index. Null if it has described no such one.
const GpuDevice* find_gpu(const Node& node, std::string_view name);

/// What is free of the GPU `id`, once the replicas `gone` have left.
std::int64_t free_of_gpu(const NodeView& node, std::string_view id, ReplicasGone gone = {});

struct GpuRoom {
  std::string_view id;
  /// Null on a node whose agent only numbers its GPUs.
  const GpuDevice* device = nullptr;
  std::int64_t free = 0;
};

/// The GPUs that suit `needs` and have room for its share, in the node's order.
std::vector<GpuRoom> gpu_rooms_for(const NodeView& node, const Needs& needs, ReplicasGone gone = {});

/// How much replicas like `needs` could take. `reserved` are those of replicas that will come first.
std::int64_t free_gpus_for(const NodeView& node, const Needs& needs, ReplicasGone gone = {},
                           std::span<const Needs* const> reserved = {});

/// The ids of the GPUs that `needs` names, or all of the node's if it wants all.
Strings gpus_named_by(const Node& node, const Needs& needs);

/// How much replicas like `needs` could take of the node if it were empty, and all its GPUs were mended.
std::int64_t gpus_that_could_fit(const Node& node, const Needs& needs);

/// Nothing if one such replica could ever have its GPUs there. Otherwise words such as "has no GPU of the model H100".
std::optional<std::string> why_gpus_never_fit(const Node& node, const Needs& needs);

}  // namespace drover
