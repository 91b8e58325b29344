#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "state/state.hpp"

namespace drover {

struct VictimQuery {
  std::function<bool(const Replica&)> must_move;
  /// Only the first so many are given. Without `must_move`, that spares a large workload a pass over its replicas.
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

/// The workload's active replicas in the order in which they go: unplaced, then unready, then those that `must_move`,
/// then those not marked busy, then by its `victims.policy`, then outdated, then of the newest batch, then on the node
/// that has most of them by that time, then newest. A large cohort's first few are drawn by how many of that cohort a
/// node has.
std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload,
                                            const VictimQuery& query = {});

/// True for replicas that a rollout has yet to replace, and can replace now. A lost replica has its turn when its node
/// is back.
bool is_due_for_update(const State& state, const Workload& workload, const ReplicaTraits& traits);
/// The first `most` of those, in victim order.
std::vector<const Replica*> next_to_update(const State& state, const Workload& workload, std::size_t most);

/// Whether a scale-down would have to wait for an answer.
inline bool awaits_victims_hook(const Workload& workload) {
  return !workload.spec.victims.hook.empty() && !workload.status.victims.value_or(VictimChoice()).is_settled;
}

}  // namespace drover
