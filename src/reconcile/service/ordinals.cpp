// Workloads whose replicas are NAME-0, NAME-1 and so on. Each is named for its identity slot, so no two of a name ever
// run.

#include "reconcile/service/ordinals.hpp"

namespace drover {

void shrink_ordinals(ServicePlanning& planning) {
  std::vector<const Replica*> beyond;
  std::ranges::copy_if(planning.group.all, std::back_inserter(beyond), [&](const Replica* replica) {
    return !replica->is_stopping() && replica->ordinal() >= planning.shares.all().at("").places;
  });
  std::ranges::sort(beyond, std::greater(), &Replica::ordinal);
  const bool takes_turns = planning.workload.spec.starts_in_order;
  if (takes_turns && !std::ranges::all_of(planning.group.stopping, &Replica::is_lost)) return;
  for (std::int64_t ready = planning.group.ready; const Replica* victim : beyond) {
    if (victim->is_ready() && ready-- <= planning.floor)
      return planning.plan.blocked_reasons.push_back(
          {BlockedCause::floor,
           fmt::format("Keeping {}: the floor is {}.", victim->meta.name, planning.floor),
           true,
           {Remedy::floor_of(std::min(planning.floor - 1, planning.plan.desired))}});
    planning.plan.stops.push_back({victim, StopCause::scaled_down});
    if (takes_turns || std::ssize(planning.plan.stops) == largest_step) return;
  }
}

void grow_ordinals(ServicePlanning& planning, std::int64_t count) {
  const Workload& workload = planning.workload;
  Plan& plan = planning.plan;
  const std::int64_t places = planning.shares.all().at("").places;
  for (std::int64_t ordinal = 0; ordinal < places && std::ssize(plan.starts) < count; ++ordinal) {
    const std::string name = fmt::format("{}-{}", workload.meta.name, ordinal);
    const auto* occupant = planning.state.get<Replica>(workload.meta.ns, name);
    if (occupant == nullptr) {
      plan.starts.push_back({.identity_slot = name});
    } else if (planning.state.owner_of(*occupant) != &workload) {
      plan.blocked_reasons.push_back({BlockedCause::name_taken,
                                      fmt::format("{} is not this workload's.", occupant->title()),
                                      true,
                                      {{Remedy::Action::delete_replica, "", name}}});
    }
    if (workload.spec.starts_in_order && (occupant == nullptr || (!occupant->is_ready() && !occupant->is_done())))
      return plan.blocked_reasons.push_back(
          {BlockedCause::in_order, fmt::format("The rest start once {} is ready.", name), false});
  }
}

}  // namespace drover
