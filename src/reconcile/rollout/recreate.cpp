#include "reconcile/rollout/recreate.hpp"

#include "reconcile/service/eviction.hpp"
#include "reconcile/service/replacement.hpp"

namespace drover {

void stop_all_outdated(ServicePlanning& planning) {
  const RolloutState& rollout_state = planning.rollout_state;
  if (rollout_state.strategy != Strategy::recreate || rollout_state.stale == 0 || rollout_state.is_halted) return;
  const ReplicaGroup& group = planning.group;
  const auto is_old = [&](const ReplicaTraits& traits) { return traits.is_assigned && planning.is_outdated(traits); };
  const auto is_old_and_ready = [&](const ReplicaTraits& traits) { return traits.is_ready() && is_old(traits); };
  // Nothing new could start while a lost one may be running.
  for (const Replica* replica : group.lost) {
    if (replica->is_stopping() || !is_old(group.traits_of(*replica)) ||
        cause_to_move(planning, *replica) == ReplacementCause::loss)
      continue;
    return planning.plan.blocked_reasons.push_back(
        held(ReplacementCause::update, {BlockedCause::node_lost, replica->meta.name + " is lost, and may be running",
                                        true, Remedy::for_lost(replica->spec.node)}));
  }
  if (const std::vector<const Replica*> serving = group.first_where(is_old_and_ready, 1); !serving.empty()) {
    // A batch may have brought a floor.
    if (planning.floor > 0 && group.ready - group.count_where(is_old_and_ready) < planning.floor)
      return planning.plan.blocked_reasons.push_back(
          held(ReplacementCause::update, {BlockedCause::floor,
                                          fmt::format("stopping all would go below the floor of {}", planning.floor),
                                          true,
                                          {Remedy::floor_of(0)}}));
    const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
    if (std::optional<BlockedReason> blocked_reason =
            stop_first(planning, *scheduler, *serving.front(), ReplacementCause::update, ""))
      return planning.plan.blocked_reasons.push_back(std::move(*blocked_reason));
    planning.plan.stops.clear();
  }
  const auto is_updated = [&](const Replica* successor) { return !planning.is_outdated(*successor); };
  for (const Replica* replica : group.first_where(is_old, largest_step)) {
    const bool needs_successor =
        replica->spec.replaces.empty() && std::ranges::none_of(group.successors_of(*replica), is_updated);
    planning.plan.stops.push_back({replica, StopCause::update, needs_successor});
  }
}

}  // namespace drover
