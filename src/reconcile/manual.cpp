#include "reconcile/steps.hpp"

namespace drover {

void resume(WorkloadPlanning& planning) {
  for (const Replica* replica : planning.group.idle) {
    if (!replica->spec.start || replica->is_stopping()) continue;
    Placer::Outcome outcome = planning.placer().place(
        {.revision = planning.state.revision_of(*replica), .seizes_at = planning.seizes_at(), .idle = replica});
    if (!outcome.refusal)
      return planning.plan.placements.push_back({replica, replica->spec.node, std::move(outcome.awaited[0])});
    outcome.refusal->message =
        fmt::format("{} waits to start again: {}.", replica->spec.manual->name, outcome.refusal->message);
    planning.plan.blocked_reasons.push_back(std::move(*outcome.refusal));
  }
}

void report_stranded(WorkloadPlanning& planning) {
  for (const Node* node : planning.state.lost_or_draining_nodes()) {
    const std::int64_t count = tally(planning.group.by_node, node->meta.name);
    if (count == 0) continue;
    planning.plan.blocked_reasons.push_back(
        {node->is_lost() ? "NodeLost" : "Manual",
         fmt::format("{} is {}, and what comes from docker run is never moved: it has {}.", node->meta.name,
                     node->is_lost() ? "lost" : "draining", counted(count, "container")),
         true,
         {{Remedy::Action::delete_containers, node->meta.name}}});
  }
}

}  // namespace drover
