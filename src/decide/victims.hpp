#pragma once

#include <string_view>
#include <vector>

#include "state/state.hpp"

namespace drover {

/// The workload's active replicas in the order in which they go: unplaced, then unready, then those that `must_move`,
/// then those not marked busy, then by its `victims.policy`, then outdated, then of the newest batch, then on the node
/// that has most of them by that time, then newest.
std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload,
                                            const std::function<bool(const Replica&)>& must_move = nullptr);

/// Whether a scale-down would have to wait for an answer.
inline bool awaits_victims_hook(const Workload& workload) {
  return !workload.spec.victims.hook.empty() && !workload.status.victims.value_or(VictimChoice()).is_settled;
}

}  // namespace drover
