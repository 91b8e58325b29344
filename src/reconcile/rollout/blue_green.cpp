// Each replica of the set without traffic is the successor of one with it, so the two count as one, and going back is
// the same switch again.

#include "reconcile/rollout/blue_green.hpp"

#include "plan/victims.hpp"
#include "reconcile/service/eviction.hpp"
#include "reconcile/service/replacement.hpp"

namespace drover {
namespace {

/// Empty if it is still wanted.
std::optional<StopCause> reason_to_drop(ServicePlanning& planning, const Replica& spare) {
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

/// True if `reason_to_drop` gives the same for all the replicas of a cohort on standby, so that one can stand for all.
bool standby_is_uniform(const ServicePlanning& planning) {
  const ReplicaGroup& group = planning.group;
  if (may_have_to_move(planning) || !group.lost.empty() || planning.workload.spec.has_many_shares() ||
      !group.successors_are_paired())
    return false;
  const auto count_live = [&](bool is_outdated) {
    return group.count_where([&](const ReplicaTraits& traits) {
      return traits.has_successor && traits.is_placed && planning.is_outdated(traits) == is_outdated;
    });
  };
  return std::max(count_live(true), count_live(false)) == std::ssize(group.successors);
}

/// Starts successors for the first of `olds`, or says why the very first can have none.
void start_on_standby(ServicePlanning& planning, const std::vector<const Replica*>& olds) {
  Plan& plan = planning.plan;
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  const auto leaves =
      std::ranges::find_if(olds, [&](const Replica* old) { return cause_to_move(planning, *old).has_value(); });
  update_beside(planning, *scheduler, {olds.begin(), leaves});
  std::optional<std::string> refusal;
  if (leaves == olds.begin()) {
    refusal = olds.front()->meta.name + " has to leave its node first";
  } else if (plan.starts.empty()) {
    refusal = start_beside(planning, *scheduler, *olds.front(), ReplacementCause::update);
  }
  for (Plan::Start& start : plan.starts) start.standby = true;
  if (!refusal) return;
  // Room that is being freed, as by the set before, comes by itself.
  plan.blocked_reasons.push_back(
      held(ReplacementCause::update, {BlockedCause::no_room,
                                      "blueGreen needs a whole second set, and " + *refusal,
                                      planning.group.stopping.empty(),
                                      {Remedy::for_admin("make room for it"), {Remedy::Action::roll_gradually}}}));
}

}  // namespace

void sort_out_standby(ServicePlanning& planning) {
  const auto is_kept = [&](const auto& entry) {
    return !entry.first.is_standby || !reason_to_drop(planning, **entry.second.members().begin());
  };
  if (planning.group.standby.empty() ||
      (standby_is_uniform(planning) && std::ranges::all_of(planning.group.cohorts, is_kept)))
    return;
  for (const Replica* spare : planning.group.standby) {
    if (std::ssize(planning.plan.stops) == largest_step) return;
    if (const std::optional<StopCause> reason = reason_to_drop(planning, *spare))
      planning.plan.stops.push_back({spare, *reason});
  }
}

void roll_blue_green(ServicePlanning& planning) {
  if (planning.rollout_state.is_halted) return;
  Plan& plan = planning.plan;
  const ReplicaGroup& group = planning.group;
  const std::vector<const Replica*> olds = group.first_where(
      [&](const ReplicaTraits& traits) { return is_due_for_update(planning.state, planning.workload, traits); },
      largest_step);
  bool is_whole = olds.empty() && group.successors.size() == group.standby.size();
  if (!olds.empty()) start_on_standby(planning, olds);

  RolloutStatus next = planning.workload.status.rollout;
  const RolloutPolicy& policy = planning.workload.spec.rollout;
  const auto is_starting = [](const ReplicaTraits& traits) { return traits.is_standby && !traits.passes_checks; };
  is_whole = is_whole && group.count_where(is_starting) == 0;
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
