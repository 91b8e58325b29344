
#include "reconcile/service/relocation.hpp"

#include "reconcile/service/eviction.hpp"
#include "reconcile/service/replacement.hpp"

namespace drover {
namespace {

struct Mover {
  const Replica* replica;
  ReplacementCause cause;
};

/// The nodes that may hold a replica which cannot stay, in order of name.
std::vector<const NodeView*> suspect_nodes(const ServicePlanning& planning) {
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

/// The replicas that have to go and have no successor yet.
std::vector<Mover> find_movers(const ServicePlanning& planning) {
  const WorkloadSpec& spec = planning.workload.spec;
  const std::int64_t slots = spec.is_auto() ? 1 : spec.placement.slots.value_or(most_replicas);
  std::vector<Mover> movers;
  for (const NodeView* node : suspect_nodes(planning)) {
    const bool is_foreign = planning.images_of_unready.foreign_to(*node->node) != nullptr;
    const bool may_stay = !is_foreign && !cause_to_leave(*node->node, planning.workload) &&
                          planning.group.in_batches == 0 && spec.per != Per::one_node;
    if (may_stay && tally(planning.group.by_node, node->name) <= slots) continue;
    for (std::int64_t staying = 0; const Replica* replica : node->replicas) {
      if (!planning.group.all.contains(replica) || replica->is_stopping() || !replica->spec.replaces.empty() ||
          planning.group.has_successor(*replica))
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
  if (mover.cause == ReplacementCause::loss) why.cause = BlockedCause::node_lost;
  why.message = fmt::format(
      "{}: {}", mover.cause == ReplacementCause::loss ? "is lost, and is not replaced" : "cannot move", why.message);
  return why;
}

/// Why a lost replica is not due for replacement.
BlockedReason waiting_for_node(const Node& node, const NodeLossPolicy& policy) {
  const std::vector<Remedy> remedies = Remedy::for_lost(node.meta.name);
  if (policy.action == LossAction::wait)
    return {BlockedCause::node_lost, "is lost, and waits for its node, as onNodeLoss says", true, remedies};
  if (node.status.replacement_paused)
    return {BlockedCause::node_lost, "is lost, and is not replaced: most nodes were lost at once", true, remedies};
  return {BlockedCause::node_lost,
          fmt::format("is lost, and is replaced once its node has been silent for {}", format_duration(policy.after)),
          false};
}

/// Starts successors for movers of one share and revision, and gives those that are left.
std::span<const Mover> start_successors(ServicePlanning& planning, Scheduler& scheduler, std::string_view share,
                                        std::span<const Mover> movers, BlockedReason& why_not) {
  const std::int64_t room = std::min({planning.room_left_in(share), std::ssize(movers), largest_step});
  why_not = {BlockedCause::at_most, "it counts toward atMost while it may be running", true,
             Remedy::for_lost(movers.back().replica->spec.node)};
  if (planning.workload.spec.is_ordinal()) why_not.message = "no other may have its name while it may be running";
  if (room <= 0 || planning.workload.spec.is_ordinal()) return movers;
  for (const Mover& mover : movers.first(room)) scheduler.note_departure(*mover.replica);
  PlacementRequest request = planning.request_like(*movers.front().replica, room);
  // A replica that still runs is no reason to stop anything.
  if (std::ranges::all_of(movers, [](const Mover& mover) { return mover.cause == ReplacementCause::loss; }))
    request.seizes_at = planning.seizes_at();
  request.takes_spare_at = planning.takes_spare_at();
  PlacementResult outcome = scheduler.place(request);
  if (outcome.refusal) why_not = std::move(*outcome.refusal);
  if (outcome.refusal && planning.workload.spec.all_or_nothing) return movers;
  for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
    planning.plan.starts.push_back({std::move(outcome.nodes[i]), "", std::string(share), movers[i].replica->meta.name,
                                    movers[i].cause, std::move(outcome.awaited[i]),
                                    request.revision.revision->meta.name});
  return movers.subspan(outcome.nodes.size());
}

}  // namespace

void relocate(ServicePlanning& planning) {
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
      complaints.add(*mover.replica, stuck(mover, {BlockedCause::data,
                                                   "its data is on that node",
                                                   true,
                                                   {{Remedy::Action::move_data, mover.replica->spec.node}}}));
    } else if (spec.per == Per::node) {
      complaints.add(*mover.replica, stuck(mover, {BlockedCause::no_room, "it counts for that node alone"}));
    } else if (is_ailing(*mover.replica)) {
      planning.plan.stops.push_back({mover.replica, stop_cause(mover.cause), true});
      if (std::ssize(planning.plan.stops) == largest_step) break;
    } else if (planning.holds_back(revision, mover.replica->spec.share)) {
      complaints.add(
          *mover.replica,
          stuck(mover, {BlockedCause::update, "its successor has the new template, which may not start yet", false}));
    } else {
      alike[{planning.shares.name_of(*mover.replica), revision}].push_back(mover);
    }
  }
  // The rest are planned for once these stops are in the state.
  if (!planning.plan.stops.empty()) return;
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  std::optional<Mover> to_stop_first;
  for (const auto& [kind, movers] : alike) {
    BlockedReason why_not;
    for (const Mover& left : start_successors(planning, *scheduler, kind.first, movers, why_not)) {
      if (left.cause == ReplacementCause::loss) complaints.add(*left.replica, stuck(left, why_not));
      if (left.cause != ReplacementCause::loss && !to_stop_first) to_stop_first = left;
    }
  }
  complaints.tell(planning.plan);
  if (!to_stop_first || planning.plan.actions() > 0 || !previous_replacement_is_ready(planning)) return;
  const auto [old, cause] = *to_stop_first;
  const std::unique_ptr<Scheduler> afresh = planning.scheduler();
  const std::optional<std::string> because = old->is_ready() ? start_beside(planning, *afresh, *old, cause) : "";
  if (const auto blocked_reason = because ? stop_first(planning, *afresh, *old, cause, *because) : std::nullopt)
    planning.plan.blocked_reasons.push_back(*blocked_reason);
}

}  // namespace drover
