#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "state/state.hpp"

namespace drover {

struct VictimQuery {
  std::function<bool(const Replica&)> must_move;
  /// If set, only these are given. The others still count for how crowded their nodes are.
  std::function<bool(const Replica&)> among;
  /// Only the first so many are given, which spares a large workload most of the sorting.
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

/// The workload's active replicas in the order in which they go: unplaced, then unready, then those that `must_move`,
/// then those not marked busy, then by its `victims.policy`, then outdated, then of the newest batch, then on the node
/// that has most of them by that time, then newest.
std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload,
                                            const VictimQuery& query = {});

/// Whether a scale-down would have to wait for an answer.
inline bool awaits_victims_hook(const Workload& workload) {
  return !workload.spec.victims.hook.empty() && !workload.status.victims.value_or(VictimChoice()).is_settled;
}

}  // namespace drover
