#include "reconcile/service/eviction.hpp"

#include "state/indexes/volumes.hpp"

namespace drover {

void choose_home(ServicePlanning& planning) {
  if (planning.workload.spec.per != Per::one_node) return;
  const ReplicaGroup& group = planning.group;
  // Where they are: a node that data ties them to, else one that they may stay on, else the one with most of them.
  std::tuple<bool, bool, std::int64_t> best;
  for (const Replica* replica : group.all) {
    if (!replica->is_placed() || (replica->is_stopping() && !is_tied(planning.state, *replica))) continue;
    const std::tuple hold{is_tied(planning.state, *replica),
                          !cause_to_leave(*planning.state.node(replica->spec.node)->node, planning.workload),
                          tally(group.by_node, replica->spec.node)};
    if (planning.home.empty() || hold > best) std::tie(planning.home, best) = std::pair(replica->spec.node, hold);
  }
  for (const Volume* volume : planning.state.index<VolumeIndex>().of_identities_of(planning.workload)) {
    if (planning.home.empty()) std::tie(planning.home, std::get<0>(best)) = std::pair(volume->status.node, true);
  }
  const auto [is_tied_there, may_stay, count] = best;
  const bool is_content = may_stay && count >= planning.plan.desired &&
                          tally(group.by_revision, planning.workload.status.revision) == group.serving();
  // A node that is merely cordoned or not yet given up is no reason to move them all.
  if (is_tied_there || is_content || (may_stay && !planning.state.node(planning.home)->node->takes_replicas())) return;
  const Strings nodes = planning.scheduler()->place_together(planning.revision, planning.plan.desired).nodes;
  if (!nodes.empty()) planning.home = nodes.front();
}

bool has_rules_for_nodes(const ServicePlanning& planning) {
  const WorkloadSpec& spec = planning.workload.spec;
  return spec.placement.has_node_rules() || planning.group.in_batches > 0 || planning.state.has_kept_nodes() ||
         spec.placement.slots || spec.is_auto() || spec.per == Per::one_node ||
         planning.images_of_unready.may_exclude_nodes();
}

bool may_have_to_move(const ServicePlanning& planning) {
  return has_rules_for_nodes(planning) || !planning.state.lost_or_draining_nodes().empty();
}

std::optional<ReplacementCause> cause_to_move(const ServicePlanning& planning, const Replica& replica) {
  const NodeView& node = *planning.state.node(replica.spec.node);
  const std::optional<ReplacementCause> cause =
      cause_to_leave(*node.node, planning.workload, planning.state.batch_of(planning.workload, replica.spec.share));
  const bool is_apart =
      planning.workload.spec.per == Per::one_node && node.name != planning.home && !node.node->is_lost();
  return !cause && is_apart ? ReplacementCause::placement : cause;
}

bool is_ailing(const Replica& replica) {
  const ReplicaStatus& status = replica.status;
  return replica.is_placed() && !status.ready && !replica.is_lost() && status.reason != ReplicaReason::none &&
         status.reason != ReplicaReason::node_not_ready;
}

}  // namespace drover
