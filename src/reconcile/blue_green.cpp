// Each replica of the set without traffic is the successor of one with it, so the two count as one, and going back is
// the same switch again.

#include "reconcile/steps.hpp"

namespace drover {
namespace {

/// Empty if it is still wanted.
std::optional<StopCause> reason_to_drop(WorkloadPlanning& planning, const Replica& spare) {
  const auto* live = planning.state.get<Replica>(spare.meta.ns, spare.spec.replaces);
  if (live == nullptr || live->is_stopping() || !planning.group.all.contains(live) || !live->is_placed() ||
      live->is_lost() || cause_to_move(planning, *live))
    return StopCause::predecessor_leaves;
  if (spare.is_lost()) return StopCause::node_lost;
  if (const auto cause = cause_to_move(planning, spare)) return stop_cause(*cause);
  if (planning.shares.room_in(planning.shares.of(spare)) + std::ssize(planning.group.stopping) +
          std::ssize(planning.plan.stops) <
      0)
    return StopCause::scaled_down;
  if (!planning.is_outdated(spare)) {
    const bool is_due = planning.rollout_state.strategy == Strategy::blue_green && planning.is_outdated(*live);
    return is_due ? std::nullopt : std::optional(StopCause::standby_unused);
  }
  if (planning.rollout_state.strategy == Strategy::recreate) return StopCause::update;
  const RolloutStatus& rollout = planning.workload.status.rollout;
  if (rollout.keep_until > planning.now) planning.plan.look_again_by(rollout.keep_until);
  const bool is_kept = rollout.keep_until > planning.now || (rollout.keep_until != Time() && rollout.is_under_way());
  return is_kept ? std::nullopt : std::optional(StopCause::update);
}

/// Starts successors for the first of `olds`, or says why the very first can have none.
void start_on_standby(WorkloadPlanning& planning, const std::vector<const Replica*>& olds) {
  Plan& plan = planning.plan;
  Placer placer = planning.placer();
  const auto leaves =
      std::ranges::find_if(olds, [&](const Replica* old) { return cause_to_move(planning, *old).has_value(); });
  update_beside(planning, placer, {olds.begin(), leaves});
  std::optional<std::string> refusal;
  if (leaves == olds.begin()) {
    refusal = olds.front()->meta.name + " has to leave its node first";
  } else if (plan.starts.empty()) {
    refusal = start_beside(planning, placer, *olds.front(), ReplacementCause::update);
  }
  for (Plan::Start& start : plan.starts) start.standby = true;
  if (!refusal) return;
  // Room that is being freed, as by the set before, comes by itself.
  plan.blocked_reasons.push_back(
      held(ReplacementCause::update, {"NoRoom",
                                      "blueGreen needs a whole second set, and " + *refusal,
                                      planning.group.stopping.empty(),
                                      {Remedy::for_admin("make room for it"), {Remedy::Action::roll_gradually}}}));
}

}  // namespace

void sort_out_standby(WorkloadPlanning& planning) {
  for (const Replica* spare : planning.group.standby) {
    if (std::ssize(planning.plan.stops) == largest_step) return;
    if (const std::optional<StopCause> reason = reason_to_drop(planning, *spare))
      planning.plan.stops.push_back({spare, *reason});
  }
}

void roll_blue_green(WorkloadPlanning& planning) {
  if (planning.rollout_state.is_halted) return;
  Plan& plan = planning.plan;
  const ReplicaGroup& group = planning.group;
  std::set<std::string_view> succeeded;
  for (const Replica* successor : group.successors) succeeded.insert(successor->spec.replaces);

  std::vector<const Replica*> olds;
  for (const Replica* old : group.all) {
    if (old->is_stopping() || !old->spec.replaces.empty() || !planning.is_outdated(*old) || !old->is_assigned() ||
        old->is_lost() || succeeded.contains(old->meta.name))
      continue;
    olds.push_back(old);
    if (std::ssize(olds) == largest_step) break;
  }
  bool is_whole = olds.empty() && group.successors.size() == group.standby.size();
  if (!olds.empty()) start_on_standby(planning, olds);

  RolloutStatus next = planning.workload.status.rollout;
  const RolloutPolicy& policy = planning.workload.spec.rollout;
  is_whole = is_whole && std::ranges::all_of(group.standby, [](const Replica* spare) { return spare->status.ready; });
  if (!is_whole && next.phase == RolloutPhase::waiting) {
    next.phase = RolloutPhase::progressing;
  } else if (!is_whole) {
    return;
  } else if (policy.auto_promote || next.is_rollback || next.step == promoted_step || plan.desired == 0) {
    plan.switches.assign(group.standby.begin(), group.standby.end());
    next.phase = RolloutPhase::progressing;
    next.step = switched_step;
    if (!next.is_rollback) next.keep_until = planning.now + policy.keep;
  } else {
    next.phase = RolloutPhase::waiting;
    next.deadline = {};
  }
  if (!same(next, planning.workload.status.rollout)) plan.rollout = std::move(next);
}

}  // namespace drover
