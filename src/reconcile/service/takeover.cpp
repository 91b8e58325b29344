#include "reconcile/service/takeover.hpp"

#include "plan/victims.hpp"
#include "reconcile/service/eviction.hpp"
#include "reconcile/service/replacement.hpp"
#include "reconcile/service/scale_up.hpp"

namespace drover {
namespace {

/// True if the successor is of a revision that is no longer wanted, and was not made to stand in for one of that
/// revision.
bool is_superseded(const ServicePlanning& planning, const Replica& successor) {
  return planning.is_outdated(successor) &&
         (successor.spec.cause == ReplacementCause::update || !planning.workload.status.rollout.is_on_trial());
}

/// Nothing if the successor, which is not ready yet, is still wanted.
std::optional<StopCause> reason_to_give_up(const ServicePlanning& planning, const Replica& successor,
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

/// The successors about which there may be something to decide. An update's successor that is merely starting is left
/// out, unless the count or the nodes could make it unwanted, so that a wide surge costs no pass.
std::vector<const Replica*> successors_to_check(const ServicePlanning& planning) {
  const bool may_be_unwanted =
      may_have_to_move(planning) || planning.workload.spec.at_most || !planning.shares.excess().empty();
  const auto needs_check = [&](const ReplicaTraits& traits) {
    const bool is_starting =
        !traits.passes_checks && traits.cause == ReplacementCause::update && !planning.is_outdated(traits);
    return traits.is_successor && !traits.is_standby && (may_be_unwanted || !is_starting);
  };
  return planning.group.first_where(needs_check, std::ssize(planning.group.successors));
}

}  // namespace

void finish_replacements(ServicePlanning& planning) {
  const ReplicaGroup& group = planning.group;
  Plan& plan = planning.plan;
  const auto predecessor_of = [&](const Replica* successor) {
    return planning.state.get<Replica>(planning.workload.meta.ns, successor->spec.replaces);
  };
  if (!group.successors_are_paired()) {
    for (const Replica* successor : group.successors) {
      const Replica* old = predecessor_of(successor);
      if (old == nullptr || old->is_stopping() || !group.all.contains(old)) plan.takeovers.push_back(successor);
      if (std::ssize(plan.takeovers) == largest_step) break;
    }
  }
  // Until they have taken over they are not counted, and the floor would seem lower than it is.
  if (!plan.takeovers.empty() || group.successors.size() == group.standby.size()) return;
  // The same holds for those that are yet to be made. What is in their way is told when their own step comes.
  if (planning.shares.heads() < planning.floor) {
    const std::vector<BlockedReason> told = plan.blocked_reasons;
    grow(planning);
    plan.blocked_reasons = told;
    if (!plan.starts.empty()) return;
  }
  for (const Replica* successor : successors_to_check(planning)) {
    if (std::ssize(plan.stops) == largest_step) return;
    const Replica* old = predecessor_of(successor);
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
