// The gradual strategies, and `recreate`.

#include <algorithm>
#include <unordered_set>

#include "reconcile/steps.hpp"
#include "reconcile/victims.hpp"

namespace drover {
namespace {

constexpr std::size_t most_victims_tried = 32;

/// Each refusal costs a pass over the nodes. Where all replicas may go to the same nodes, more tries seldom help.
std::size_t most_refusals(const WorkloadPlanning& planning) {
  if (planning.shares.all().size() > 1 || planning.revision.needs.writes_data()) return most_victims_tried;
  return std::clamp<std::size_t>(20'000 / (planning.state.nodes_by_load().size() + 1), 2, most_victims_tried);
}

/// It replaces an old replica from that one's revision, and has yet to show that this still works.
bool is_unproven_stand_in(const WorkloadPlanning& planning, const Replica& successor) {
  return !successor.spec.standby && !successor.is_ready() && planning.is_outdated(successor);
}

/// The replacements that are under way, whatever their cause. A lost replica may never be heard of again, so it holds
/// none up.
struct InFlight {
  std::int64_t extra = 0;
  std::int64_t down = 0;

  explicit InFlight(const WorkloadPlanning& planning) {
    const ReplicaGroup& group = planning.group;
    down = count_current(planning.state, planning.workload, group.placed_unready_by_revision) +
           planning.rollout_state.displaced;
    for (const Replica* successor : group.successors) {
      if (successor->is_lost() || successor->spec.standby || is_unproven_stand_in(planning, *successor)) continue;
      ++extra;
      if (successor->is_placed() && !successor->is_ready() && !planning.is_outdated(*successor)) --down;
    }
    for (const auto& [stop, count] : group.stopping_by_kind) {
      if (!stop.is_lost) (stop.replace ? down : extra) += count;
    }
  }

  std::int64_t all() const { return extra + down; }
};

/// Enough to replace `count` of them, in the order in which they go. A lost one has its turn when its node is back.
std::vector<const Replica*> due_for_update(const WorkloadPlanning& planning, std::int64_t count) {
  const auto is_due = [&](const Replica& replica) {
    return planning.is_outdated(replica) && replica.is_assigned() && !replica.is_lost() &&
           replica.spec.replaces.empty();
  };
  std::unordered_set<std::string_view> succeeded;
  for (const Replica* successor : planning.group.successors) succeeded.insert(successor->spec.replaces);
  std::vector<const Replica*> due = in_victim_order(
      planning.state, planning.workload, {.among = is_due, .most = count + most_victims_tried + succeeded.size()});
  std::erase_if(due, [&](const Replica* replica) { return succeeded.contains(replica->meta.name); });
  return due;
}

/// Gives why the first one that could not have a successor beside it could not.
std::string surge(WorkloadPlanning& planning, const std::vector<const Replica*>& due, std::int64_t count) {
  Placer placer = planning.placer();
  update_beside(planning, placer, std::span(due).first(std::clamp<std::int64_t>(count, 0, std::ssize(due))));
  if (!planning.plan.starts.empty()) return "";
  std::string why_not;
  for (std::size_t refusals = 0; const Replica* old : due) {
    if (std::ssize(planning.plan.starts) >= count || refusals == most_refusals(planning)) break;
    if (const std::optional<std::string> refusal = start_beside(planning, placer, *old, ReplacementCause::update);
        refusal && refusals++ == 0)
      why_not = *refusal;
  }
  return why_not;
}

/// The new revision may be the very cure for why these do not come up.
void update_stand_ins(WorkloadPlanning& planning, std::int64_t count) {
  Placer placer = planning.placer();
  for (const Replica* successor : planning.group.successors) {
    if (std::ssize(planning.plan.starts) >= count) return;
    if (!is_unproven_stand_in(planning, *successor) || successor->spec.reservation) continue;
    const Replica& old = *planning.state.get<Replica>(successor->meta.ns, successor->spec.replaces);
    if (!start_beside(planning, placer, old, ReplacementCause::update))
      planning.plan.stops.push_back({successor, StopCause::update});
  }
}

void stop_some_first(WorkloadPlanning& planning, const std::vector<const Replica*>& due, std::int64_t count,
                     std::string_view because) {
  Placer placer = planning.placer();
  for (std::size_t refusals = 0; const Replica* old : due) {
    if (std::ssize(planning.plan.stops) >= count || refusals == most_refusals(planning)) break;
    if (std::optional<BlockedReason> blocked_reason =
            stop_first(planning, placer, *old, ReplacementCause::update, because);
        blocked_reason && refusals++ == 0)
      planning.plan.blocked_reasons.push_back(std::move(*blocked_reason));
  }
}

}  // namespace

void renew_pending(WorkloadPlanning& planning) {
  if (!planning.has_outdated()) return;
  const bool is_on_trial = planning.workload.status.rollout.is_on_trial();
  const std::int64_t most = is_on_trial ? std::min(planning.rollout_state.allowance(), largest_step) : largest_step;
  for (const ReplicaSet* some : {&planning.group.pending, &planning.group.claimants}) {
    for (const Replica* replica : *some) {
      if (!planning.is_outdated(*replica) || replica->is_assigned() || !replica->spec.replaces.empty()) continue;
      if (std::ssize(planning.plan.starts) == most) return;
      planning.plan.removals.push_back(replica);
      planning.plan.starts.push_back({.identity_slot = replica->spec.identity_slot, .share = replica->spec.share});
      if (replica->spec.run) planning.plan.starts.back().index = replica->spec.run->index;
    }
  }
}

void roll(WorkloadPlanning& planning) {
  const RolloutState& rollout_state = planning.rollout_state;
  if (rollout_state.strategy == Strategy::blue_green) return roll_blue_green(planning);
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
  std::vector<const Replica*> due = due_for_update(planning, room);
  // Those that are not ready serve nobody, so they need nothing beside them.
  if (const auto ready = std::ranges::find_if(due, &Replica::is_ready); ready != due.begin())
    return stop_some_first(planning, {due.begin(), ready}, room, "");
  const std::string because = surge(planning, due, std::min(room, most_extra - now.extra));
  // Where there can be no extra one, they go one at a time whatever `unavailable` says.
  const std::int64_t may_go_down = std::max<std::int64_t>(most_down, now.all() == 0 ? 1 : 0) - now.down;
  if (planning.plan.starts.empty()) stop_some_first(planning, due, std::min(room, may_go_down), because);
}

void stop_all_outdated(WorkloadPlanning& planning) {
  const RolloutState& rollout_state = planning.rollout_state;
  if (rollout_state.strategy != Strategy::recreate || rollout_state.stale == 0 || rollout_state.is_halted) return;
  const ReplicaGroup& group = planning.group;
  if (!planning.has_outdated()) return;
  const auto is_old = [&](const Replica* replica) {
    return !replica->is_stopping() && replica->is_assigned() && planning.is_outdated(*replica);
  };
  const auto is_old_and_ready = [&](const Replica* replica) { return replica->is_ready() && is_old(replica); };
  // Nothing new could start while it may be running.
  for (const Replica* replica : group.lost) {
    if (!is_old(replica) || cause_to_move(planning, *replica) == ReplacementCause::loss) continue;
    return planning.plan.blocked_reasons.push_back(held(
        ReplacementCause::update,
        {"NodeLost", replica->meta.name + " is lost, and may be running", true, Remedy::for_lost(replica->spec.node)}));
  }
  const auto serves = std::ranges::find_if(group.all, is_old_and_ready);
  if (serves != group.all.end()) {
    // A batch may have brought a floor.
    if (planning.floor > 0 && group.ready - std::ranges::count_if(group.all, is_old_and_ready) < planning.floor)
      return planning.plan.blocked_reasons.push_back(
          held(ReplacementCause::update, {"Floor",
                                          fmt::format("stopping all would go below the floor of {}", planning.floor),
                                          true,
                                          {Remedy::floor_of(0)}}));
    Placer placer = planning.placer();
    if (std::optional<BlockedReason> blocked_reason =
            stop_first(planning, placer, **serves, ReplacementCause::update, ""))
      return planning.plan.blocked_reasons.push_back(std::move(*blocked_reason));
    planning.plan.stops.clear();
  }
  std::set<std::string_view> succeeded;
  for (const Replica* successor : planning.group.successors) {
    if (!planning.is_outdated(*successor)) succeeded.insert(successor->spec.replaces);
  }
  for (const Replica* replica : group.all) {
    if (!is_old(replica)) continue;
    planning.plan.stops.push_back(
        {replica, StopCause::update, replica->spec.replaces.empty() && !succeeded.contains(replica->meta.name)});
    if (std::ssize(planning.plan.stops) == largest_step) return;
  }
}

}  // namespace drover
