

#include "reconcile/rollout/state.hpp"

namespace drover {
namespace {

/// The replacements in which both replicas have the current revision, as in a move. Each counts as one replica.
std::int64_t count_current_pairs(const State& state, const Workload& workload) {
  const ReplicaGroup& group = state.replicas_of(workload);
  const auto is_current = [&](const Replica* replica) {
    return replica != nullptr && replica->spec.revision == state.revision_for(workload, replica->spec.share);
  };
  const auto is_current_predecessor = [&](const ReplicaTraits& traits) {
    return traits.has_successor && traits.revision == state.revision_for(workload, traits.share);
  };
  if (group.successors.size() == group.standby.size() ||
      (group.successors_are_paired() && group.count_where(is_current_predecessor) == 0))
    return 0;
  return std::ranges::count_if(group.successors, [&](const Replica* successor) {
    return !successor->spec.standby && is_current(successor) &&
           is_current(state.get<Replica>(workload.meta.ns, successor->spec.replaces));
  });
}

}  // namespace

const std::string& revision_after(const State& state, const Workload& workload, const Replica& old) {
  // An adopted replica's Revision has no owner, and goes with its last user.
  const bool keeps_own =
      workload.status.rollout.is_on_trial() && !state.revision_of(old).revision->meta.owners->empty();
  return keeps_own ? old.spec.revision : state.revision_for(workload, old.spec.share);
}

RolloutState::RolloutState(const State& state, const Workload& workload, const Shares& shares) {
  const ReplicaGroup& group = state.replicas_of(workload);
  const RolloutPolicy& policy = workload.spec.rollout;
  const RolloutStatus& rollout = workload.status.rollout;
  const auto is_current = [&](const ReplicaTraits& traits) {
    return traits.revision == state.revision_for(workload, traits.share);
  };

  fresh = count_current(state, workload, group.by_revision);
  bool has_old = fresh < group.serving();
  fresh -= count_current_pairs(state, workload);
  for (const auto& [stop, count] : group.stopping_by_kind) {
    const bool is_old = stop.revision != state.revision_for(workload, stop.share);
    if (stop.replace && (!is_old || stop.cause == StopCause::update)) fresh += count;
    has_old |= is_old && (stop.replace || !stop.is_lost);
  }
  stale = std::max<std::int64_t>(shares.heads() - fresh, 0);

  if (rollout.is_on_trial())
    displaced = std::max<std::int64_t>(
        std::min(rollout.served, shares.wanted()) - (shares.wanted() - std::ssize(group.pending)), 0);

  is_halted = policy.paused || rollout.phase == RolloutPhase::failing || rollout.phase == RolloutPhase::failed;
  if (policy.strategy == Strategy::recreate) {
    strategy = Strategy::recreate;
    holds_back_new = has_old;
  } else if (policy.strategy == Strategy::blue_green && rollout.is_under_way() && rollout.step < switched_step) {
    strategy = Strategy::blue_green;
    limit = rollout.updated;
  } else if (policy.strategy == Strategy::canary && rollout.is_on_trial() && rollout.step < std::ssize(policy.steps)) {
    strategy = Strategy::canary;
    limit = policy.steps[rollout.step].replicas.at_least_of(shares.wanted());
  }
  const auto is_under_way = [&](const ReplicaTraits& traits) { return traits.is_placed && is_current(traits); };
  // Going back is to what has worked already.
  if (!workload.spec.dependencies.empty() && !rollout.is_rollback && group.count_where(is_under_way) == 0)
    unmet_dependency = first_unmet_among(state, workload.meta.ns, workload.spec.dependencies);
  if (unmet_dependency) is_halted = holds_back_new = true;
  if (is_halted) limit = std::min(limit, rollout.updated);
}

}  // namespace drover
