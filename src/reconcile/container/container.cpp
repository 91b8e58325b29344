
#include "reconcile/container/container.hpp"

#include "reconcile/pending.hpp"
#include "reconcile/stops.hpp"

namespace drover {
namespace {

/// Each container has a time slice of its own.
void keep_own_time_slices(Planning& planning) {
  Plan& plan = planning.plan;
  for (const Replica* replica : planning.group.all) {
    const SchedulingTerms& terms = planning.state.terms_of(*replica);
    if (terms.time_slice == 0s || replica->is_stopping()) continue;
    if (replica->spec.slice_ends == Time()) {
      if (replica->is_placed() && !replica->spec.start)
        plan.slice_ends.emplace_back(replica, planning.now + terms.time_slice);
    } else if (replica->spec.slice_ends <= planning.now) {
      plan.stops.push_back({replica, StopCause::slice_over, false, terms.after_slice});
    } else {
      plan.look_again_by(replica->spec.slice_ends);
    }
  }
}

/// Requests room for the idle containers that are to start.
void resume(Planning& planning) {
  for (const Replica* replica : planning.group.idle) {
    if (!replica->spec.start || replica->is_stopping()) continue;
    PlacementResult outcome = planning.scheduler()->place(
        {.revision = planning.state.revision_of(*replica), .seizes_at = planning.seizes_at(), .idle = replica});
    if (!outcome.refusal)
      return planning.plan.placements.push_back({replica, replica->spec.node, std::move(outcome.awaited[0])});
    outcome.refusal->message =
        fmt::format("{} waits to start again: {}.", replica->spec.manual->name, outcome.refusal->message);
    planning.plan.blocked_reasons.push_back(std::move(*outcome.refusal));
  }
}

/// Tells of the containers that a lost or draining node holds, since they are never moved.
void report_stranded(Planning& planning) {
  for (const Node* node : planning.state.lost_or_draining_nodes()) {
    const std::int64_t count = tally(planning.group.by_node, node->meta.name);
    if (count == 0) continue;
    planning.plan.blocked_reasons.push_back(
        {node->is_lost() ? BlockedCause::node_lost : BlockedCause::never_moved,
         fmt::format("{} is {}, and what comes from docker run is never moved: it has {}.", node->meta.name,
                     node->is_lost() ? "lost" : "draining", counted(count, "container")),
         true,
         {{Remedy::Action::delete_containers, node->meta.name}}});
  }
}

}  // namespace

void reconcile_containers(Planning& planning) {
  planning.plan.desired = planning.group.active();
  until_one_acts(planning, advance_stops, settle_reservations, keep_own_time_slices, resume, place_pending,
                 report_stranded);
}

}  // namespace drover
