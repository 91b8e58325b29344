#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// Stops and removes all the containers that this node has in the runtime, with their scratch volumes and networks, and
/// gives their number. Data stays.
Task<Result<std::int64_t>> evict_node(Runtime& runtime, std::string cluster, std::string node);

/// Stops the node's containers, and leaves them and all else in the runtime.
Task<Result<>> stop_containers_of_node(Runtime& runtime, std::string cluster, std::string node);

}  // namespace drover
