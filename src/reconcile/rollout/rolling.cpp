#include "reconcile/rollout/rolling.hpp"

#include <algorithm>

#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"
#include "reconcile/service/replacement.hpp"

namespace drover {
namespace {

constexpr std::size_t most_victims_tried = 32;

/// Each refusal costs a pass over the nodes. Where all replicas may go to the same nodes, more tries seldom help.
std::size_t most_refusals(const ServicePlanning& planning) {
  if (planning.shares.all().size() > 1 || planning.revision.needs.writes_data()) return most_victims_tried;
  return std::clamp<std::size_t>(20'000 / (planning.state.nodes_by_load().size() + 1), 2, most_victims_tried);
}

/// True for a successor that replaces an old replica from that one's revision, and has yet to show that this revision
/// still works.
bool is_unproven_stand_in(const ServicePlanning& planning, const ReplicaTraits& traits) {
  return traits.is_successor && !traits.is_standby && !traits.passes_checks && planning.is_outdated(traits);
}

/// The replacements that are under way, whatever their cause. A lost replica may never be heard of again, so it holds
/// none up.
struct InFlight {
  std::int64_t extra = 0;
  std::int64_t down = 0;

  explicit InFlight(const ServicePlanning& planning) {
    const ReplicaGroup& group = planning.group;
    down = count_current(planning.state, planning.workload, group.placed_unready_by_revision) +
           planning.rollout_state.displaced;
    for (const auto& [traits, cohort] : group.cohorts) {
      if (!traits.is_successor || traits.is_lost || traits.is_standby || is_unproven_stand_in(planning, traits))
        continue;
      extra += cohort.size();
      if (traits.is_placed && !traits.passes_checks && !planning.is_outdated(traits)) down -= cohort.size();
    }
    for (const auto& [stop, count] : group.stopping_by_kind) {
      if (stop.is_lost) continue;
      if (stop.replace) {
        down += count;
      } else {
        extra += count;
      }
    }
  }

  std::int64_t all() const { return extra + down; }
};

/// Gives why the first one that could not have a successor beside it could not.
std::string surge(ServicePlanning& planning, const std::vector<const Replica*>& due, std::int64_t count) {
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  update_beside(planning, *scheduler, std::span(due).first(std::clamp<std::int64_t>(count, 0, std::ssize(due))));
  if (!planning.plan.starts.empty()) return "";
  std::string why_not;
  for (std::size_t refusals = 0; const Replica* old : due) {
    if (std::ssize(planning.plan.starts) >= count || refusals == most_refusals(planning)) break;
    if (const std::optional<std::string> refusal = start_beside(planning, *scheduler, *old, ReplacementCause::update);
        refusal && refusals++ == 0)
      why_not = *refusal;
  }
  return why_not;
}

/// The new revision may be the very cure for why these do not come up.
void update_stand_ins(ServicePlanning& planning, std::int64_t count) {
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  const auto is_stand_in = [&](const ReplicaTraits& traits) { return is_unproven_stand_in(planning, traits); };
  for (const Replica* successor : planning.group.first_where(is_stand_in, std::ssize(planning.group.successors))) {
    if (std::ssize(planning.plan.starts) >= count) return;
    if (successor->spec.reservation) continue;
    const Replica& old = *planning.state.get<Replica>(successor->meta.ns, successor->spec.replaces);
    if (!start_beside(planning, *scheduler, old, ReplacementCause::update))
      planning.plan.stops.push_back({successor, StopCause::update});
  }
}

void stop_some_first(ServicePlanning& planning, const std::vector<const Replica*>& due, std::int64_t count,
                     std::string_view because) {
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  for (std::size_t refusals = 0; const Replica* old : due) {
    if (std::ssize(planning.plan.stops) >= count || refusals == most_refusals(planning)) break;
    if (std::optional<BlockedReason> blocked_reason =
            stop_first(planning, *scheduler, *old, ReplacementCause::update, because);
        blocked_reason && refusals++ == 0)
      planning.plan.blocked_reasons.push_back(std::move(*blocked_reason));
  }
}

/// Lets the victims' hook say which of the old replicas go next. Gives how many may be replaced now, which is none
/// while its answer is awaited.
std::int64_t order_by_hook(ServicePlanning& planning, std::vector<const Replica*>& due, std::int64_t room) {
  const Workload& workload = planning.workload;
  if (workload.spec.victims.hook.empty()) return room;
  due = next_to_update(planning.state, workload, most_victim_candidates);
  const HookStanding standing = standing_of_hook(workload, VictimOccasion::rollout, due, room, planning.now);
  if (standing == HookStanding::settled) {
    const std::int64_t chosen = put_chosen_first(workload, VictimOccasion::rollout, due);
    return chosen == 0 ? room : std::min(room, chosen);
  }
  if (standing == HookStanding::unasked)
    planning.plan.victims = question_about(VictimOccasion::rollout, due, room, planning.now);
  planning.plan.blocked_reasons.push_back(
      {BlockedCause::choosing, "Its hook is asked which replicas are replaced next.", false});
  return 0;
}

}  // namespace

void roll_gradually(ServicePlanning& planning) {
  const RolloutState& rollout_state = planning.rollout_state;
  if (rollout_state.strategy == Strategy::recreate || rollout_state.stale == 0 || rollout_state.allowance() == 0)
    return;

  const RolloutPolicy& policy = planning.workload.spec.rollout;
  const RollbackPace forward{policy.surge, policy.unavailable};
  const RollbackPace pace = planning.workload.status.rollout.is_rollback ? policy.rollback.value_or(forward) : forward;
  const std::int64_t most_extra = pace.surge.at_least_of(planning.plan.desired);
  const std::int64_t most_down = pace.unavailable.at_most_of(planning.plan.desired);
  const InFlight now(planning);
  const std::int64_t room = std::min(
      {std::max<std::int64_t>(most_extra + most_down, 1) - now.all(), rollout_state.allowance(), largest_step});
  if (room <= 0) return;

  update_stand_ins(planning, std::min(room, most_extra - now.extra));
  if (planning.plan.actions() > 0) return;
  std::vector<const Replica*> due = next_to_update(planning.state, planning.workload, room + most_victims_tried);
  // Replicas that are not ready serve nobody, so they need nothing beside them.
  if (const auto ready = std::ranges::find_if(due, &Replica::is_ready); ready != due.begin())
    return stop_some_first(planning, {due.begin(), ready}, room, "");
  const std::int64_t chosen = order_by_hook(planning, due, room);
  if (chosen == 0) return;
  const std::string because = surge(planning, due, std::min(chosen, most_extra - now.extra));
  // Where there can be no extra one, they go one at a time whatever `unavailable` says.
  const std::int64_t may_go_down = std::max<std::int64_t>(most_down, now.all() == 0 ? 1 : 0) - now.down;
  if (planning.plan.starts.empty()) stop_some_first(planning, due, std::min(chosen, may_go_down), because);
}

}  // namespace drover
