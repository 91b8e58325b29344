#include "reconcile/service/scale_up.hpp"

#include "plan/quota.hpp"
#include "reconcile/service/ordinals.hpp"
#include "state/indexes/volumes.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// The share that may take up data which lies on this node. Nothing if any may.
std::optional<std::string_view> share_of_data(const ServicePlanning& planning, const std::string& node) {
  const WorkloadSpec& spec = planning.workload.spec;
  if (spec.per == Per::node) return node;
  const NodeView* view = planning.state.node(node);
  const std::string* group = spec.per == Per::group && view != nullptr ? spec.placement.group_of(*view->node) : nullptr;
  return group == nullptr ? std::nullopt : std::optional<std::string_view>(*group);
}

/// Says what each of some new replicas runs. While a revision is on trial, only the rollout makes more of it: an old
/// replica that has gone comes back as it was, and so is any for which a canary or a pause has no place.
class Allotment {
 public:
  Allotment(const ServicePlanning& planning, const NameMap<std::int64_t>& missing) : planning_(planning) {
    const RolloutStatus& rollout = planning.workload.status.rollout;
    const RolloutState& rollout_state = planning.rollout_state;
    std::int64_t all = 0;
    for (const auto& [share, count] : missing) all += count;
    const auto is_new = [&](const ReplicaTraits& traits) { return traits.is_placed && !planning.is_outdated(traits); };
    // Under `recreate` an old one would be stopped at once, or if that is halted, would run beside the new ones.
    if (rollout.is_on_trial() && (rollout_state.strategy != Strategy::recreate || rollout_state.stale > 0 ||
                                  (rollout_state.is_halted && planning.group.count_where(is_new) == 0)))
      old_ = std::max<std::int64_t>(
          {rollout.outdated - rollout_state.stale, all - (rollout_state.limit - rollout_state.fresh), 0});
  }

  /// The revision of the next ones in the share, and how many of `count` have it.
  std::pair<std::string, std::int64_t> take(std::string_view share, std::int64_t count) {
    if (old_ == 0) return {planning_.state.revision_for(planning_.workload, share), count};
    count = std::min(count, old_);
    old_ -= count;
    return {planning_.state.stable_revision_for(planning_.workload, share), count};
  }

 private:
  const ServicePlanning& planning_;
  std::int64_t old_ = 0;
};

/// Gives new replicas the identity slots that hold data of this workload and no replica, so that they take up what
/// earlier ones left. `missing` is by share.
void fill_vacant_identities(ServicePlanning& planning, NameMap<std::int64_t> missing) {
  const std::vector<const Volume*> vacant = vacant_identities(planning);
  if (vacant.empty()) return;
  Allotment allotment(planning, missing);
  for (const Volume* volume : vacant) {
    const std::optional<std::string_view> name = share_of_data(planning, volume->status.node);
    const auto share = name ? missing.find(*name) : missing.begin();
    if (share == missing.end()) continue;
    planning.plan.starts.push_back({.identity_slot = volume->status.identity_slot,
                                    .share = share->first,
                                    .revision = allotment.take(share->first, 1).first});
    if (--share->second == 0) missing.erase(share);
  }
}

/// By share, how many may be made now.
NameMap<std::int64_t> count_missing(ServicePlanning& planning) {
  Headroom headroom = quota_headroom(planning.state, planning.revision, {});
  // Waiting replicas are not charged to the Quota, but no more are made than it could hold.
  headroom.replicas = std::max<std::int64_t>(headroom.replicas - std::ssize(planning.group.pending), 0);
  const Headroom in_store = store_headroom(planning.state, planning.revision);
  const bool store_is_tighter = in_store.replicas < headroom.replicas;
  if (store_is_tighter) headroom = in_store;
  std::int64_t allowed = headroom.replicas;
  std::int64_t step = largest_step;
  std::int64_t over_quota = 0;
  // Batches are under one `atMost` together.
  std::int64_t made = 0;
  NameMap<std::int64_t> missing;
  for (const auto& [name, share] : planning.shares.all()) {
    const std::int64_t lacking = share.wanted - share.heads;
    const std::int64_t due = std::min(lacking - share.handing_on_data, planning.shares.room_in(share) - made);
    if (lacking > 0 && due < lacking && share.lost > 0) {
      planning.plan.blocked_reasons.push_back({BlockedCause::node_lost,
                                               fmt::format("Cannot start {}: a lost replica may still be running.",
                                                           lacking - std::max<std::int64_t>(due, 0)),
                                               true, Remedy::for_lost((*planning.group.lost.begin())->spec.node)});
    }
    if (due <= 0) continue;
    over_quota += std::max<std::int64_t>(due - allowed, 0);
    const std::int64_t now = std::min({due, allowed, step});
    allowed -= std::min(due, allowed);
    step -= now;
    if (!planning.workload.spec.has_many_shares()) made += now;
    if (now > 0) missing[name] = now;
  }
  if (over_quota == 0) return missing;
  if (store_is_tighter) planning.plan.look_again_by(planning.now + store_room_interval);
  planning.plan.blocked_reasons.push_back(headroom.limit);
  planning.plan.blocked_reasons.back().message =
      fmt::format("Cannot place {}: {}.", over_quota, headroom.limit.message);
  return planning.workload.spec.all_or_nothing ? NameMap<std::int64_t>() : missing;
}

void report_absent_nodes(ServicePlanning& planning) {
  if (planning.workload.spec.per != Per::node) return;
  Strings absent = planning.workload.spec.placement.nodes;
  std::erase_if(absent, [&](const std::string& name) { return planning.state.node(name) != nullptr; });
  if (!absent.empty())
    planning.plan.blocked_reasons.push_back(
        {BlockedCause::no_node, fmt::format("Not in the cluster: {}.", join_some(absent)), false});
  if (planning.shares.all().empty())
    planning.plan.blocked_reasons.push_back({BlockedCause::no_node, "No node is eligible.", false});
}

}  // namespace

std::vector<const Volume*> vacant_identities(const ServicePlanning& planning) {
  const ObjectSet<Volume>& volumes = planning.state.index<VolumeIndex>().of_identities_of(planning.workload);
  std::vector<const Volume*> vacant;
  if (volumes.empty()) return vacant;
  std::set<std::string_view> taken;
  for (const ReplicaGroup* group : {&planning.group, &planning.state.orphans_in(planning.workload.meta.ns)}) {
    for (const Replica* replica : group->members()) {
      if (!replica->is_idle() || !replica->meta.is_being_deleted()) taken.insert(replica->spec.identity_slot);
    }
  }
  for (const Volume* volume : volumes) {
    if (!volume->meta.is_being_deleted() && taken.insert(volume->status.identity_slot).second) vacant.push_back(volume);
  }
  return vacant;
}

void grow(ServicePlanning& planning) {
  Plan& plan = planning.plan;
  report_absent_nodes(planning);
  const NameMap<std::int64_t> missing = count_missing(planning);
  if (missing.empty()) return;
  if (planning.workload.spec.is_ordinal()) {
    grow_ordinals(planning, missing.begin()->second);
    Allotment allotment(planning, missing);
    for (Plan::Start& start : plan.starts) start.revision = allotment.take("", 1).first;
    return;
  }
  fill_vacant_identities(planning, missing);
  // Replicas that take up data are placed by the next plan, before anything can take their room.
  if (!plan.starts.empty()) return;
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  Allotment allotment(planning, missing);
  for (auto [share, left] : missing) {
    while (left > 0) {
      const auto [revision, count] = allotment.take(share, left);
      left -= count;
      const RevisionView& view = planning.state.revision(planning.workload.meta.ns, revision);
      Strings nodes;
      if (!planning.workload.spec.all_or_nothing && !planning.rollout_state.holds_back_new)
        nodes = scheduler->place({view, count, {}, planning.where(share)}).nodes;
      nodes.resize(count);
      for (std::string& node : nodes)
        plan.starts.push_back({.node = std::move(node), .share = share, .revision = revision});
    }
  }
}

}  // namespace drover
