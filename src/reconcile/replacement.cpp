#include "reconcile/steps.hpp"
#include "reconcile/victims.hpp"

namespace drover {
namespace {

bool floor_allows_stopping(const WorkloadPlanning& planning, const Replica& replica) {
  // The floor creates nothing, so one above the count must not keep both sides of a replacement.
  const std::int64_t floor = std::min(planning.floor, planning.shares.heads());
  return !replica.is_ready() || planning.group.ready - std::ssize(planning.plan.stops) > floor;
}

BlockedReason held_by_floor(const WorkloadPlanning& planning, ReplacementCause cause, std::string_view because) {
  return held(cause, {"Floor",
                      fmt::format("{}stopping a replica would go below the floor of {}", because, planning.floor),
                      true,
                      {Remedy::floor_of(std::min(planning.floor, planning.group.ready) - 1)}});
}

Placer::Ask ask_for_successor(const WorkloadPlanning& planning, const Replica& old, ReplacementCause cause) {
  Placer::Ask ask =
      cause == ReplacementCause::update ? planning.ask(planning.shares.name_of(old), 1) : planning.ask_like(old, 1);
  ask.succeeds = &old;
  return ask;
}

std::optional<std::string> why_never_beside(const WorkloadPlanning& planning, const Replica& old) {
  if (planning.state.holds_data(old)) return "its replicas write to disk";
  if (planning.workload.spec.is_ordinal()) return "its replicas keep their names";
  return std::nullopt;
}

void add_successor(WorkloadPlanning& planning, const Placer::Ask& ask, const Replica& old, std::string node,
                   ReplacementCause cause) {
  planning.plan.starts.push_back({.node = std::move(node),
                                  .share = std::string(planning.shares.name_of(old)),
                                  .replaces = old.meta.name,
                                  .cause = cause,
                                  .revision = ask.revision.revision->meta.name});
}

/// It is of a revision that is no longer wanted, and was not made to stand in for one of that revision.
bool is_superseded(const WorkloadPlanning& planning, const Replica& successor) {
  return planning.is_outdated(successor) &&
         (successor.spec.cause == ReplacementCause::update || !planning.workload.status.rollout.is_on_trial());
}

/// Empty if the successor, which is not ready yet, is still wanted.
std::optional<StopCause> reason_to_give_up(const WorkloadPlanning& planning, const Replica& successor,
                                           const Replica& old) {
  const Share& share = planning.shares.of(old);
  if (is_superseded(planning, successor)) return StopCause::update;
  // Just when `shrink` would act, or a successor would be started and given up in turn without end.
  const bool is_excess = share.incumbents > share.wanted && planning.group.ready > planning.floor &&
                         !awaits_victims_hook(planning.workload);
  if (is_excess || share.active > planning.workload.spec.at_most.value_or(share.active)) return StopCause::scaled_down;
  if (const auto cause = successor.is_placed() ? cause_to_move(planning, successor) : std::nullopt;
      cause && successor.spec.node != old.spec.node)
    return stop_cause(*cause);
  const bool was_for_its_node =
      successor.spec.cause == ReplacementCause::loss || successor.spec.cause == ReplacementCause::drain;
  return was_for_its_node && (old.is_ready() || (planning.is_outdated(successor) && !old.is_lost())) &&
                 !cause_to_move(planning, old)
             ? std::optional(StopCause::predecessor_stays)
             : std::nullopt;
}

}  // namespace

bool is_calm(const WorkloadPlanning& planning) {
  const ReplicaGroup& group = planning.group;
  const auto is_lost = [](const Replica* replica) { return replica->is_lost(); };
  return std::ranges::all_of(group.successors,
                             [](const Replica* replica) { return replica->is_lost() || replica->spec.standby; }) &&
         std::ranges::all_of(group.stopping, is_lost) &&
         count_current(planning.state, planning.workload, group.placed_unready_by_revision) == 0;
}

BlockedReason held(ReplacementCause cause, BlockedReason blocked_reason) {
  blocked_reason.message =
      fmt::format("The {} is held: {}.", cause == ReplacementCause::update ? "update" : "move", blocked_reason.message);
  return blocked_reason;
}

std::optional<std::string> start_beside(WorkloadPlanning& planning, Placer& placer, const Replica& old,
                                        ReplacementCause cause) {
  if (std::optional<std::string> why = why_never_beside(planning, old)) return why;
  if (planning.room_left_in(planning.shares.name_of(old)) < 1) return "atMost allows no extra replica";
  const Placer::Ask ask = ask_for_successor(planning, old, cause);
  const Placer::Outcome outcome = placer.place(ask);
  if (outcome.refusal)
    return outcome.refusal->reason == "NoRoom" ? "there is no room for an extra replica" : outcome.refusal->message;
  add_successor(planning, ask, old, outcome.nodes.front(), cause);
  return std::nullopt;
}

void update_beside(WorkloadPlanning& planning, Placer& placer, std::span<const Replica* const> olds) {
  std::map<std::string_view, std::vector<const Replica*>> by_share;
  for (const Replica* old : olds) {
    if (planning.workload.spec.is_auto()) {
      // Which nodes fit depends on the predecessor, and there are two at most.
      start_beside(planning, placer, *old, ReplacementCause::update);
    } else if (!why_never_beside(planning, *old)) {
      by_share[planning.shares.name_of(*old)].push_back(old);
    }
  }
  for (const auto& [share, alike] : by_share) {
    const Placer::Ask ask = planning.ask(share, std::min(std::ssize(alike), planning.room_left_in(share)));
    if (ask.count < 1) continue;
    for (std::size_t at = 0; std::string & node : placer.place(ask).nodes)
      add_successor(planning, ask, *alike[at++], std::move(node), ReplacementCause::update);
  }
}

std::optional<BlockedReason> stop_first(WorkloadPlanning& planning, Placer& placer, const Replica& old,
                                        ReplacementCause cause, std::string_view because) {
  if (old.is_ready()) {
    Placer::Ask ask = ask_for_successor(planning, old, cause);
    ask.identity_slot = old.spec.identity_slot;
    ask.after_its_exit = true;
    if (auto refusal = placer.place(ask).refusal) {
      if (planning.workload.spec.per == Per::node) refusal->message += fmt::format(" ({})", old.spec.node);
      return held(cause, *refusal);
    }
    if (!floor_allows_stopping(planning, old))
      return held_by_floor(planning, cause, because.empty() ? "" : fmt::format("{}, and ", because));
  }
  planning.plan.stops.push_back({&old, stop_cause(cause), true});
  return std::nullopt;
}

void finish_replacements(WorkloadPlanning& planning) {
  const ReplicaGroup& group = planning.group;
  Plan& plan = planning.plan;
  const auto predecessor_of = [&](const Replica* successor) {
    return planning.state.get<Replica>(planning.workload.meta.ns, successor->spec.replaces);
  };
  std::ranges::copy_if(group.successors, std::back_inserter(plan.takeovers), [&](const Replica* successor) {
    const Replica* old = predecessor_of(successor);
    return old == nullptr || old->is_stopping() || !group.all.contains(old);
  });
  // Until they have taken over they are not counted, and the floor would seem lower than it is.
  if (!plan.takeovers.empty() || group.successors.size() == group.standby.size()) return;
  // The same holds for those that are yet to be made. What is in their way is told when their own step comes.
  if (planning.shares.heads() < planning.floor) {
    const std::vector<BlockedReason> told = plan.blocked_reasons;
    grow(planning);
    plan.blocked_reasons = told;
    if (!plan.starts.empty()) return;
  }
  for (const Replica* successor : group.successors) {
    const Replica* old = predecessor_of(successor);
    if (successor->spec.standby) continue;
    if (!successor->is_ready()) {
      if (const std::optional<StopCause> reason = reason_to_give_up(planning, *successor, *old); reason)
        plan.stops.push_back({successor, *reason});
      else if (const auto cause = is_ailing(*old) ? cause_to_move(planning, *old) : std::nullopt)
        plan.stops.push_back({old, stop_cause(*cause)});
    } else if (planning.is_outdated(*successor) && successor->spec.cause == ReplacementCause::update &&
               old->is_ready() && floor_allows_stopping(planning, *successor)) {
      plan.stops.push_back({successor, StopCause::update});
    } else if (floor_allows_stopping(planning, *old)) {
      plan.stops.push_back({old, stop_cause(successor->spec.cause)});
    } else {
      plan.blocked_reasons.push_back(held_by_floor(planning, successor->spec.cause, ""));
    }
  }
}

}  // namespace drover
