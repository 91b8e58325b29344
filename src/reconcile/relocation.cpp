#include "reconcile/steps.hpp"

namespace drover {
namespace {

struct Mover {
  const Replica* replica;
  ReplacementCause cause;
};

/// An image that no apply has resolved is pinned only after its first replicas have their nodes, which may turn out to
/// have another architecture. Such a replica never gets ready.
ImageFit fit_of_unready(const WorkloadPlanning& planning) {
  const Revision& revision = *planning.revision.revision;
  const bool is_any_unready = tally(planning.group.placed_unready_by_revision, revision.meta.name) > 0;
  return is_any_unready ? ImageFit(planning.state, revision) : ImageFit();
}

/// Whether a replica may have to leave a node that is in good order.
bool has_rules_for_nodes(const WorkloadPlanning& planning) {
  const WorkloadSpec& spec = planning.workload.spec;
  return spec.placement.has_node_rules() || planning.group.in_batches > 0 || planning.state.has_kept_nodes() ||
         spec.placement.slots || spec.is_auto() || spec.per == Per::one_node ||
         fit_of_unready(planning).may_exclude_nodes();
}

/// The nodes that may hold a replica which cannot stay, in order of name.
std::vector<const NodeView*> suspect_nodes(const WorkloadPlanning& planning) {
  const ObjectSet<Node>& unsettled = planning.state.lost_or_draining_nodes();
  std::vector<const NodeView*> nodes;
  if (has_rules_for_nodes(planning) || planning.group.by_node.size() < unsettled.size()) {
    for (const auto& [name, count] : planning.group.by_node) nodes.push_back(planning.state.node(name));
    std::ranges::sort(nodes, {}, &NodeView::name);
    return nodes;
  }
  for (const Node* node : unsettled) {
    if (planning.group.by_node.contains(node->meta.name)) nodes.push_back(planning.state.node(node->meta.name));
  }
  return nodes;
}

/// Those that have to go and have no successor yet.
std::vector<Mover> find_movers(const WorkloadPlanning& planning) {
  const WorkloadSpec& spec = planning.workload.spec;
  const std::int64_t slots = spec.is_auto() ? 1 : spec.placement.slots.value_or(most_replicas);
  std::set<std::string_view> succeeded;
  for (const Replica* successor : planning.group.successors) succeeded.insert(successor->spec.replaces);
  const ImageFit images = fit_of_unready(planning);
  std::vector<Mover> movers;
  for (const NodeView* node : suspect_nodes(planning)) {
    const bool is_foreign = images.foreign_to(*node->node) != nullptr;
    const bool may_stay = !is_foreign && !cause_to_leave(*node->node, planning.workload) &&
                          planning.group.in_batches == 0 && spec.per != Per::one_node;
    if (may_stay && tally(planning.group.by_node, node->name) <= slots) continue;
    for (std::int64_t staying = 0; const Replica* replica : node->replicas) {
      if (!planning.group.all.contains(replica) || replica->is_stopping() || !replica->spec.replaces.empty() ||
          succeeded.contains(replica->meta.name))
        continue;
      const std::optional<ReplacementCause> cause = cause_to_move(planning, *replica);
      const bool cannot_run =
          is_foreign && is_ailing(*replica) && replica->spec.revision == planning.revision.revision->meta.name;
      if (cause || cannot_run || (replica->batch().empty() && !node->node->is_lost() && ++staying > slots))
        movers.push_back({replica, cause.value_or(ReplacementCause::placement)});
    }
  }
  return movers;
}

/// Tells of many replicas with the same trouble once.
class Complaints {
 public:
  void add(const Replica& replica, BlockedReason blocked_reason) {
    const auto [entry, fresh] = by_words_.try_emplace(blocked_reason.message, Entry{blocked_reason, &replica});
    if (!fresh) ++entry->second.others;
  }

  void tell(Plan& plan) {
    for (auto& [words, entry] : by_words_) {
      const std::string others = entry.others > 0 ? fmt::format(" (and {} more)", entry.others) : "";
      entry.blocked_reason.message =
          fmt::format("{} on {}{} {}.", entry.first->meta.name, entry.first->spec.node, others, words);
      plan.blocked_reasons.push_back(std::move(entry.blocked_reason));
    }
  }

 private:
  struct Entry {
    BlockedReason blocked_reason;
    const Replica* first;
    std::int64_t others = 0;
  };
  NameMap<Entry> by_words_;
};

BlockedReason stuck(const Mover& mover, BlockedReason why) {
  if (mover.cause == ReplacementCause::loss) why.reason = "NodeLost";
  why.message = fmt::format(
      "{}: {}", mover.cause == ReplacementCause::loss ? "is lost, and is not replaced" : "cannot move", why.message);
  return why;
}

/// Why a lost replica is not due for replacement.
BlockedReason waiting_for_node(const Node& node, const NodeLossPolicy& policy) {
  const std::vector<Remedy> remedies = Remedy::for_lost(node.meta.name);
  if (policy.action == LossAction::wait)
    return {"NodeLost", "is lost, and waits for its node, as onNodeLoss says", true, remedies};
  if (node.status.replacement_paused)
    return {"NodeLost", "is lost, and is not replaced: most nodes were lost at once", true, remedies};
  return {"NodeLost",
          fmt::format("is lost, and is replaced once its node has been silent for {}", format_duration(policy.after)),
          false};
}

/// Starts successors for movers of one share and revision, and gives those that are left.
std::span<const Mover> start_successors(WorkloadPlanning& planning, Placer& placer, std::string_view share,
                                        std::span<const Mover> movers, BlockedReason& why_not) {
  const std::int64_t room = std::min({planning.room_left_in(share), std::ssize(movers), largest_step});
  why_not = {"AtMost", "it counts toward atMost while it may be running", true,
             Remedy::for_lost(movers.back().replica->spec.node)};
  if (planning.workload.spec.is_ordinal()) why_not.message = "no other may have its name while it may be running";
  if (room <= 0 || planning.workload.spec.is_ordinal()) return movers;
  for (const Mover& mover : movers.first(room)) placer.ranking().note_departure(*mover.replica);
  Placer::Ask ask = planning.ask_like(*movers.front().replica, room);
  // One that still runs is no reason to stop anything.
  if (std::ranges::all_of(movers, [](const Mover& mover) { return mover.cause == ReplacementCause::loss; }))
    ask.seizes_at = planning.seizes_at();
  Placer::Outcome outcome = placer.place(ask);
  if (outcome.refusal) why_not = std::move(*outcome.refusal);
  if (outcome.refusal && planning.workload.spec.all_or_nothing) return movers;
  for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
    planning.plan.starts.push_back({std::move(outcome.nodes[i]), "", std::string(share), movers[i].replica->meta.name,
                                    movers[i].cause, std::move(outcome.awaited[i]), ask.revision.revision->meta.name});
  return movers.subspan(outcome.nodes.size());
}

}  // namespace

void choose_home(WorkloadPlanning& planning) {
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
  for (const Volume* volume : planning.state.identity_volumes_of(planning.workload)) {
    if (planning.home.empty()) std::tie(planning.home, std::get<0>(best)) = std::pair(volume->status.node, true);
  }
  const auto [is_tied_there, may_stay, count] = best;
  const bool is_content = may_stay && count >= planning.plan.desired &&
                          tally(group.by_revision, planning.workload.status.revision) == group.serving();
  // A node that is merely cordoned or not yet given up is no reason to move them all.
  if (is_tied_there || is_content || (may_stay && !planning.state.node(planning.home)->node->takes_replicas())) return;
  const Strings nodes = planning.placer().place_together(planning.revision, planning.plan.desired).nodes;
  if (!nodes.empty()) planning.home = nodes.front();
}

bool may_have_to_move(const WorkloadPlanning& planning) {
  return has_rules_for_nodes(planning) || !planning.state.lost_or_draining_nodes().empty();
}

std::optional<ReplacementCause> cause_to_move(const WorkloadPlanning& planning, const Replica& replica) {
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

void relocate(WorkloadPlanning& planning) {
  const WorkloadSpec& spec = planning.workload.spec;
  Complaints complaints;
  for (const Replica* replica : planning.group.lost) {
    const Node& node = *planning.state.node(replica->spec.node)->node;
    if (!replica->is_stopping() && node.is_lost() && !cause_to_leave(node, planning.workload))
      complaints.add(*replica, waiting_for_node(node, spec.on_node_loss));
  }
  std::map<std::pair<std::string_view, std::string_view>, std::vector<Mover>> alike;
  for (const Mover& mover : find_movers(planning)) {
    const std::string& revision = revision_after(planning.state, planning.workload, *mover.replica);
    if (is_tied(planning.state, *mover.replica)) {
      complaints.add(
          *mover.replica,
          stuck(mover,
                {"Data", "its data is on that node", true, {{Remedy::Action::move_data, mover.replica->spec.node}}}));
    } else if (spec.per == Per::node) {
      complaints.add(*mover.replica, stuck(mover, {"NoRoom", "it counts for that node alone"}));
    } else if (is_ailing(*mover.replica)) {
      planning.plan.stops.push_back({mover.replica, stop_cause(mover.cause), true});
      if (std::ssize(planning.plan.stops) == largest_step) break;
    } else if (planning.holds_back(revision, mover.replica->spec.share)) {
      complaints.add(*mover.replica,
                     stuck(mover, {"Update", "its successor has the new template, which may not start yet", false}));
    } else {
      alike[{planning.shares.name_of(*mover.replica), revision}].push_back(mover);
    }
  }
  // The rest are planned for once these stops are in the state.
  if (!planning.plan.stops.empty()) return;
  Placer placer = planning.placer();
  std::optional<Mover> to_stop_first;
  for (const auto& [kind, movers] : alike) {
    BlockedReason why_not;
    for (const Mover& left : start_successors(planning, placer, kind.first, movers, why_not)) {
      if (left.cause == ReplacementCause::loss) complaints.add(*left.replica, stuck(left, why_not));
      if (left.cause != ReplacementCause::loss && !to_stop_first) to_stop_first = left;
    }
  }
  complaints.tell(planning.plan);
  if (!to_stop_first || planning.plan.actions() > 0 || !is_calm(planning)) return;
  const auto [old, cause] = *to_stop_first;
  Placer unbooked = planning.placer();
  const std::optional<std::string> because = old->is_ready() ? start_beside(planning, unbooked, *old, cause) : "";
  if (const auto blocked_reason = because ? stop_first(planning, unbooked, *old, cause, *because) : std::nullopt)
    planning.plan.blocked_reasons.push_back(*blocked_reason);
}

}  // namespace drover
