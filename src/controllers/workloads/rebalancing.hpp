#pragma once

#include "cluster/cluster.hpp"
#include "controllers/hooks/victim_hooks.hpp"
#include "controllers/workloads/summary.hpp"

namespace drover {

/// Starts the moves that would even out the nodes, without holding the writer for long. Returns what it has done.
Task<Result<std::vector<Summary>>> rebalance_in_slices(Cluster& cluster, const VictimHooks& hooks);

}  // namespace drover
