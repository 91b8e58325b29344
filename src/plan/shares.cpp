#include "plan/shares.hpp"

#include "state/indexes/autoscalers.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

bool may_be_stopping_with_data(const State& state, const Workload& workload) {
  return !state.index<VolumeIndex>().of_identities_of(workload).empty() ||
         std::ranges::any_of(state.replicas_of(workload).stopping_by_kind, [&](const auto& entry) {
           return state.revision(workload.meta.ns, entry.first.revision).needs.writes_data();
         });
}

}  // namespace

std::optional<ReplacementCause> cause_to_leave(const Node& node, const Workload& workload, const Batch* batch) {
  if (node.is_lost()) {
    const NodeLossPolicy& policy = workload.spec.on_node_loss;
    const bool is_due =
        policy.action == LossAction::replace && node.status.silence >= policy.after && !node.status.replacement_paused;
    return is_due ? std::optional(ReplacementCause::loss) : std::nullopt;
  }
  if (node.spec.availability == Availability::draining) return ReplacementCause::drain;
  const Placement& placement = batch == nullptr ? workload.spec.placement : batch->status.terms.placement;
  return placement.admits(node, workload.meta.ns) ? std::nullopt : std::optional(ReplacementCause::placement);
}

std::int64_t count_current(const State& state, const Workload& workload, const NameMap<std::int64_t>& tallies) {
  std::set<std::string_view> current{workload.status.revision};
  for (const Batch* batch : state.batches_of(workload)) current.insert(batch->status.revision);
  std::int64_t sum = 0;
  for (const auto& [revision, count] : tallies)
    sum += workload.spec.is_manual() || current.contains(revision) ? count : 0;
  return sum;
}

std::int64_t count_for_share(const State& state, const Workload& workload, std::string_view share,
                             std::int64_t present) {
  const Autoscaler* autoscaler = state.index<AutoscalerIndex>().of(workload.meta.ns, workload.meta.name);
  if (autoscaler == nullptr || !autoscaler->spec.sizes_separately || autoscaler->status.counts.empty())
    return workload.spec.desired(present);
  const std::int64_t* own = lookup(autoscaler->status.counts, share);
  return workload.spec.within_bounds(own == nullptr ? std::max<std::int64_t>(autoscaler->spec.min, 1) : *own);
}

bool is_tied(const State& state, const Replica& replica) {
  const Needs& needs = state.revision_of(replica).needs;
  const std::vector<const Volume*> volumes = volumes_of(state, replica);
  if (volumes.empty()) return !needs.volumes.empty() || !needs.host_data.empty();
  return !std::ranges::all_of(volumes, [&](const Volume* volume) { return is_unmade(state, *volume); });
}

Shares::Shares(const State& state, const Workload& workload)
    : state_(state), workload_(workload), may_hand_on_data_(may_be_stopping_with_data(state, workload)) {
  const WorkloadSpec& spec = workload.spec;
  if (spec.mode == Mode::managed) {
    for (const Replica* replica : state.replicas_of(workload).idle) {
      if (replica->is_done()) ++shares_[std::string(name_of(*replica))].done;
    }
  }
  count_and_want();
  for (auto& [name, share] : shares_) {
    // A node that is draining wants none, but what is done there must not run again when it is back.
    share.places =
        spec.has_many_shares() ? count_for_share(state, workload, name, share.heads + share.done) : share.wanted;
    share.wanted = std::max<std::int64_t>(share.wanted - share.done, 0);
  }
}

void Shares::count_and_want() {
  const WorkloadSpec& spec = workload_.spec;
  const ReplicaGroup& group = state_.replicas_of(workload_);
  if (spec.has_many_shares()) {
    for (const Replica* replica : group.all) count(*replica);
    if (spec.per == Per::node) {
      want_on_nodes();
    } else {
      for (const std::string& name : spec.placement.groups) {
        Share& share = shares_[name];
        share.wanted = count_for_share(state_, workload_, name, share.heads + share.done);
      }
    }
    return;
  }
  if (const std::vector<const Batch*> batches = state_.batches_of(workload_);
      !batches.empty() || group.in_batches > 0) {
    for (const Replica* replica : group.all) count(*replica);
    want_in_batches(batches);
    return;
  }
  Share& only = shares_[""];
  if (may_hand_on_data_) {
    for (const Replica* replica : group.stopping) count(*replica);
  } else {
    for (const auto& [stop, count] : group.stopping_by_kind) only.heads += stop.replace ? count : 0;
  }
  only.active = group.active();
  only.incumbents = group.active() - std::ssize(group.successors);
  only.heads += only.incumbents;
  only.all = std::ssize(group.all);
  only.lost = std::ssize(group.lost);
  only.wanted = spec.is_auto() ? spec.within_bounds(std::max<std::int64_t>(eligible_nodes(), 1))
                               : spec.desired(only.heads + only.done);
}

std::string_view Shares::name_of(const Replica& replica) const {
  const WorkloadSpec& spec = workload_.spec;
  if (!spec.has_many_shares())
    return state_.batch_of(workload_, replica.spec.share) == nullptr ? "" : std::string_view(replica.spec.share);
  if (!replica.is_placed()) return replica.spec.share;
  if (spec.per == Per::node) return replica.spec.node;
  if (const std::string* group = spec.placement.group_of(*state_.node(replica.spec.node)->node)) return *group;
  // A tied replica cannot follow its group, and another must not start there without its data.
  return is_tied(state_, replica) ? std::string_view(replica.spec.share) : "";
}

void Shares::count(const Replica& replica) {
  const std::string_view name = name_of(replica);
  Share* known = lookup(shares_, name);
  Share& share = known == nullptr ? shares_[std::string(name)] : *known;
  ++share.all;
  if (replica.is_lost()) ++share.lost;
  if (!replica.spec.stop) {
    ++share.active;
    if (!replica.spec.replaces.empty()) return;
    ++share.incumbents;
    ++share.heads;
  } else if (replica.spec.stop->replace) {
    ++share.heads;
  } else if (may_hand_on_data_ && state_.holds_data(replica)) {
    ++share.handing_on_data;
  }
}

void Shares::want_on_nodes() {
  const WorkloadSpec& spec = workload_.spec;
  const ReplicaGroup& group = state_.replicas_of(workload_);
  for (const NodeView* view : state_.nodes_by_load()) {
    const Node& node = *view->node;
    if (node.spec.availability == Availability::draining || !spec.placement.admits(node, workload_.meta.ns)) continue;
    Share& share = shares_[view->name];
    share.wanted = count_for_share(state_, workload_, view->name, share.heads + share.done);
    // A node that takes nothing new keeps what it has, and is not short of more.
    if (!node.takes_replicas()) share.wanted = std::min(share.wanted, tally(group.by_node, view->name) + share.done);
  }
}

void Shares::want_in_batches(const std::vector<const Batch*>& batches) {
  const WorkloadSpec& spec = workload_.spec;
  Share& own = shares_[""];
  const std::int64_t own_count = spec.unbounded(own.heads + own.done);
  std::int64_t all = own_count;
  for (const Batch* batch : batches) all += batch->spec.replicas;
  // The newest batches give way to `atMost`, and the workload's own make up for `atLeast`.
  own.wanted = spec.within_bounds(all);
  for (const Batch* batch : batches) {
    const std::int64_t wanted = std::clamp<std::int64_t>(own.wanted - own_count, 0, batch->spec.replicas);
    shares_[batch->title()].wanted = wanted;
    own.wanted -= wanted;
  }
}

/// Up to two.
std::int64_t Shares::eligible_nodes() const {
  // All who mount a Volume are on its one node.
  if (!state_.revision(workload_.meta.ns, workload_.status.revision).needs.volumes.empty()) return 1;
  const ReplicaGroup& group = state_.replicas_of(workload_);
  std::int64_t found = 0;
  for (const NodeView* view : state_.nodes_by_load()) {
    const bool keeps_one = std::ranges::any_of(view->replicas, [&](const Replica* replica) {
      return group.by_node.contains(view->name) && !replica->is_stopping() && group.all.contains(replica) &&
             (!cause_to_leave(*view->node, workload_) || is_tied(state_, *replica));
    });
    const bool takes_one =
        view->node->takes_replicas() && workload_.spec.placement.admits(*view->node, workload_.meta.ns);
    if ((keeps_one || takes_one) && ++found == 2) break;
  }
  return found;
}

std::int64_t Shares::wanted() const {
  std::int64_t sum = 0;
  for (const auto& [name, share] : shares_) sum += share.wanted;
  return sum;
}

NameMap<std::int64_t> Shares::excess() const {
  NameMap<std::int64_t> found;
  for (const auto& [name, share] : shares_) {
    if (share.incumbents > share.wanted) found[name] = share.incumbents - share.wanted;
  }
  return found;
}

std::int64_t Shares::heads() const {
  std::int64_t sum = 0;
  for (const auto& [name, share] : shares_) sum += share.heads;
  return sum;
}

}  // namespace drover
