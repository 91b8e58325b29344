// Replicas of a Workload whose containers exit 0 by themselves and are not restarted. Such a replica is done: it
// becomes idle, and stands for one of the count until the template changes.

#include "reconcile/service/completion.hpp"

#include "reconcile/service/replacement.hpp"

namespace drover {
namespace {

const Replica* active_predecessor_of(const ServicePlanning& planning, const Replica& successor) {
  const auto* old = planning.state.get<Replica>(successor.meta.ns, successor.spec.replaces);
  return old != nullptr && !old->is_stopping() && planning.group.all.contains(old) ? old : nullptr;
}

/// A successor that has succeeded takes over from its predecessor, as one that is ready does.
void complete_successor(ServicePlanning& planning, const Replica& successor, const Replica& old) {
  Plan& plan = planning.plan;
  const bool is_superseded =
      planning.is_outdated(successor) && (successor.spec.standby || successor.spec.cause == ReplacementCause::update);
  if (is_superseded) return plan.stops.push_back({&successor, StopCause::update});
  if (old.is_ready() && planning.group.ready - std::ssize(plan.stops) <= planning.floor) {
    return plan.blocked_reasons.push_back(
        held(successor.spec.cause, {BlockedCause::floor,
                                    fmt::format("{} has exited, and stopping {} would go below the floor of {}",
                                                successor.meta.name, old.meta.name, planning.floor),
                                    true,
                                    {Remedy::floor_of(std::min(planning.floor, planning.group.ready) - 1)}}));
  }
  plan.completions.push_back(&successor);
  plan.stops.push_back({&old, stop_cause(successor.spec.cause)});
}

void complete(ServicePlanning& planning, const Replica& replica) {
  planning.plan.completions.push_back(&replica);
  // The replica was being moved, and its successor would do the same work a second time.
  for (const Replica* successor : planning.group.successors_of(replica)) {
    if (successor->spec.revision == replica.spec.revision)
      planning.plan.stops.push_back({successor, StopCause::predecessor_done});
  }
}

/// Why the record of a replica that is done should go. Empty if it should stay. `surplus` is by share.
std::optional<StopCause> reason_to_forget(const ServicePlanning& planning, const Replica& replica,
                                          NameMap<std::int64_t>& surplus) {
  const WorkloadSpec& spec = planning.workload.spec;
  // During a trial a free place may be filled from the old revision, which would then run again and again.
  if (planning.is_outdated(replica) && !planning.workload.status.rollout.is_on_trial()) return StopCause::update;
  if (spec.per == Per::node && !replica.is_placed()) return StopCause::node_gone;
  const Share& share = planning.shares.of(replica);
  if (spec.is_ordinal())
    return replica.ordinal() >= share.places ? std::optional(StopCause::scaled_down) : std::nullopt;
  const auto left =
      surplus.try_emplace(std::string(planning.shares.name_of(replica)), share.heads + share.done - share.places);
  return left.first->second-- > 0 ? std::optional(StopCause::scaled_down) : std::nullopt;
}

}  // namespace

void complete_replicas(ServicePlanning& planning) {
  const ReplicaGroup& group = planning.group;
  for (const Replica* replica : group.succeeded) {
    const Replica* old = active_predecessor_of(planning, *replica);
    if (old == nullptr) {
      complete(planning, *replica);
    } else if (!group.succeeded.contains(old)) {
      complete_successor(planning, *replica, *old);
    }
  }
}

void forget_done_replicas(ServicePlanning& planning) {
  NameMap<std::int64_t> surplus;
  for (const Replica* replica : planning.group.idle) {
    if (!replica->is_done()) continue;
    if (const std::optional<StopCause> reason = reason_to_forget(planning, *replica, surplus))
      planning.plan.stops.push_back({replica, *reason});
    if (std::ssize(planning.plan.stops) == largest_step) return;
  }
}

}  // namespace drover
