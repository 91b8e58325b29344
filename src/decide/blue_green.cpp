// Each replica of the set without traffic is the successor of one with it, so the two count as one, and going back is
// the same switch again.

#include "decide/steps.hpp"

namespace drover {
namespace {

/// Empty if it is still wanted.
std::string_view reason_to_drop(WorkloadPlanning& planning, const Replica& spare) {
  const auto* live = planning.state.get<Replica>(spare.meta.ns, spare.spec.replaces);
  if (live == nullptr || live->is_stopping() || !planning.group.all.contains(live) || !live->is_placed() ||
      live->is_lost() || cause_to_move(planning, *live))
    return "the replica that it stood by for has to go";
  if (spare.is_lost()) return stop_reason(Handover::loss);
  if (const auto cause = cause_to_move(planning, spare)) return stop_reason(*cause);
  if (planning.shares.room_in(planning.shares.of(spare)) + std::ssize(planning.group.stopping) +
          std::ssize(planning.plan.stops) <
      0)
    return "scaled down";
  if (!planning.is_outdated(spare)) {
    const bool is_due = planning.course.strategy == Strategy::blue_green && planning.is_outdated(*live);
    return is_due ? "" : "the rollout has no use for it";
  }
  if (planning.course.strategy == Strategy::recreate) return stop_reason(Handover::update);
  const RolloutStatus& rollout = planning.workload.status.rollout;
  if (rollout.keep_until > planning.now) planning.plan.look_again_by(rollout.keep_until);
  const bool is_kept = rollout.keep_until > planning.now || (rollout.keep_until != Time() && rollout.is_under_way());
  return is_kept ? "" : stop_reason(Handover::update);
}

}  // namespace

void sort_out_standby(WorkloadPlanning& planning) {
  for (const Replica* spare : planning.group.standby) {
    if (const std::string_view reason = reason_to_drop(planning, *spare); !reason.empty())
      planning.plan.stops.push_back({spare, std::string(reason)});
  }
}

void roll_blue_green(WorkloadPlanning& planning) {
  if (planning.course.is_halted) return;
  Plan& plan = planning.plan;
  const Group& group = planning.group;
  std::set<std::string_view> succeeded;
  for (const Replica* successor : group.successors) succeeded.insert(successor->spec.replaces);

  Placer placer = planning.placer();
  bool is_whole = group.successors.size() == group.standby.size();
  for (const Replica* old : group.all) {
    if (old->is_stopping() || !old->spec.replaces.empty() || !planning.is_outdated(*old) || !old->is_assigned() ||
        old->is_lost() || succeeded.contains(old->meta.name))
      continue;
    is_whole = false;
    const std::optional<std::string> refusal = cause_to_move(planning, *old)
                                                   ? old->meta.name + " has to leave its node first"
                                                   : start_beside(planning, placer, *old, Handover::update);
    if (refusal) {
      // Room that is being freed, as by the set before, comes by itself.
      plan.obstacles.push_back(
          held(Handover::update, {"NoRoom",
                                  "blueGreen needs a whole second set, and " + *refusal,
                                  group.stopping.empty(),
                                  {Remedy::for_admin("make room for it"), {Remedy::Action::roll_gradually}}}));
      break;
    }
    plan.starts.back().standby = true;
    if (std::ssize(plan.starts) == largest_step) break;
  }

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
