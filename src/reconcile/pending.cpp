#include "reconcile/pending.hpp"

#include "lifecycle/state.hpp"
#include "plan/node_failures.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// Whether some node has data of the replica's identity slot, which is then where it must go, or if that is stale, must
/// not.
bool has_identity_on_disk(const Planning& planning, const Replica& replica) {
  return !planning.state.index<VolumeIndex>().of_identity(replica.meta.ns, replica.spec.identity_slot).empty() ||
         (planning.owner != nullptr && planning.owner->spec.is_ordinal() &&
          !stale_copies_of_identity(planning.state, replica.meta.ns, replica.spec.identity_slot).empty());
}

/// False only if that holds for none of the owner's replicas. It costs no pass.
bool may_have_identities_on_disk(const Planning& planning) {
  const Workload* owner = planning.owner;
  if (owner == nullptr || owner->spec.is_ordinal()) return true;
  return owner->spec.is_manual() ? planning.state.has_any(Volume::info(), owner->meta.ns)
                                 : !planning.state.index<VolumeIndex>().of_identities_of(*owner).empty();
}

/// People expect an array to be worked through from its start, and its replicas' names are random.
std::vector<const Replica*> in_order_of_index(const Cohort& runs) {
  std::vector<const Replica*> sorted(runs.members().begin(), runs.members().end());
  std::ranges::sort(sorted, {}, [](const Replica* replica) { return replica->spec.run->index; });
  return sorted;
}

/// Pending replicas that one request can stand for.
struct Alike {
  /// As many as one plan places.
  std::vector<const Replica*> first;
  std::int64_t count = 0;
};

/// Makes the requests of one plan, and turns the answers into placements and blocked reasons.
class PendingRequests {
 public:
  PendingRequests(Planning& planning, const PendingRules& rules)
      : planning_(planning),
        rules_(rules),
        scheduler_(planning.scheduler()),
        goes_together_(planning.owner != nullptr && planning.owner->spec.all_or_nothing),
        most_(goes_together_ ? std::ssize(planning.group.pending) : largest_step) {}

  void make() {
    for (const auto& [traits, cohort] : planning_.group.cohorts) {
      if (traits.is_placed || (rules_.holds_back_new && !planning_.is_outdated(traits))) continue;
      if ((*cohort.members().begin())->spec.run) {
        sort_out(in_order_of_index(cohort));
      } else {
        sort_out(cohort.members());
      }
    }
    for (const auto& [kind, alike] : by_kind_) request(alike, {});
    report();
  }

 private:
  bool is_full() const { return planning_.plan.ends_turn || std::ssize(planning_.plan.placements) >= most_; }

  /// Replicas that data ties to a node are placed at once, since the others can go anywhere.
  void sort_out(const std::ranges::sized_range auto& cohort) {
    const Replica& sample = **cohort.begin();
    const bool may_have_data = may_have_identities_on_disk(planning_);
    Alike& alike = by_kind_[{planning_.state.priority_of(sample), sample.spec.revision, sample.spec.share}];
    alike.count += std::ssize(cohort);
    for (const Replica* replica : cohort) {
      if (is_full()) return;
      if (may_have_data && has_identity_on_disk(planning_, *replica)) {
        --alike.count;
        request({{replica}, 1}, replica->spec.identity_slot);
      } else if (std::ssize(alike.first) < most_) {
        alike.first.push_back(replica);
      } else if (!may_have_data) {
        return;
      }
    }
  }

  void request(const Alike& alike, std::string_view identity_slot) {
    if (alike.first.empty() || is_full()) return;
    const Replica& first = *alike.first.front();
    const bool is_renewed = rules_.renews_outdated && planning_.is_outdated(first);
    PlacementResult result = scheduler_->place({.revision = planning_.state.revision_of(first),
                                                .count = std::ssize(alike.first),
                                                .identity_slot = identity_slot,
                                                .share = rules_.home.value_or(first.spec.share),
                                                .seizes_at = is_renewed ? std::nullopt : planning_.seizes_at(),
                                                .queued_at = planning_.now});
    for (std::size_t i = 0; i < result.nodes.size(); ++i)
      planning_.plan.placements.push_back({alike.first[i], std::move(result.nodes[i]), std::move(result.awaited[i])});
    planning_.plan.ends_turn = result.ends_turn;
    if (result.look_again) planning_.plan.look_again_by(*result.look_again);
    if (!result.refusal) return;
    auto& [reason, waiting] = refused_[result.refusal->message];
    reason = *result.refusal;
    waiting += alike.count - std::ssize(result.nodes);
  }

  void report() {
    Plan& plan = planning_.plan;
    for (auto& [words, entry] : refused_) {
      auto& [reason, waiting] = entry;
      const bool lacks_room = reason.cause == BlockedCause::no_room || reason.cause == BlockedCause::reserved;
      reason.message = fmt::format("{} {}: {}.", lacks_room ? "No room for" : "Cannot place", waiting, words);
      plan.blocked_reasons.push_back(std::move(reason));
    }
    if (!goes_together_ || refused_.empty() || plan.placements.empty()) return;
    plan.blocked_reasons.back().message +=
        fmt::format(" With allOrNothing, the {} that would fit wait too.", plan.placements.size());
    plan.placements.clear();
  }

  Planning& planning_;
  const PendingRules& rules_;
  std::unique_ptr<Scheduler> scheduler_;
  bool goes_together_;
  std::int64_t most_;
  /// By priority, revision and share.
  std::map<std::tuple<std::int64_t, std::string_view, std::string_view>, Alike> by_kind_;
  /// By the refusal's words, so that like refusals are told once, with how many replicas they are for.
  NameMap<std::pair<BlockedReason, std::int64_t>> refused_;
};

}  // namespace

void place_pending(Planning& planning) { place_pending_under(planning, {}); }

void place_pending_under(Planning& planning, const PendingRules& rules) {
  if (!planning.group.pending.empty()) PendingRequests(planning, rules).make();
}

void renew_pending(Planning& planning, std::int64_t most) {
  Plan& plan = planning.plan;
  // Replicas with a reservation go last, since they would lose it.
  for (const bool is_reserved : {false, true}) {
    const auto is_due = [&](const ReplicaTraits& traits) {
      return traits.is_placed == is_reserved && !traits.is_assigned && !traits.is_successor &&
             planning.is_outdated(traits);
    };
    for (const Replica* replica : planning.group.first_where(is_due, most - std::ssize(plan.starts))) {
      plan.removals.push_back(replica);
      plan.starts.push_back({.identity_slot = replica->spec.identity_slot, .share = replica->spec.share});
      if (replica->spec.run) plan.starts.back().index = replica->spec.run->index;
    }
  }
}

void settle_reservations(Planning& planning) {
  Plan& plan = planning.plan;
  Strings awaited;
  for (const Replica* claimant : planning.group.reserved) {
    const std::size_t before = awaited.size();
    for (const std::string& key : claimant->spec.reservation->awaits) {
      const auto [ns, name] = cut(key, '/').value_or(std::pair("", ""));
      const auto* other = planning.state.get<Replica>(ns, name);
      if (other != nullptr && is_exiting(*other)) awaited.push_back(other->meta.name);
    }
    if (awaited.size() == before) {
      plan.freed_reservations.push_back(claimant);
    } else if (claimant->spec.reservation->until <= planning.now || claimant->is_lost()) {
      plan.cancelled_reservations.push_back(claimant);
      record_failure(plan.failures, {claimant->spec.node, 1, planning.now, awaited.back() + " did not exit in time"});
    } else {
      plan.look_again_by(claimant->spec.reservation->until);
    }
  }
  if (!awaited.empty())
    plan.blocked_reasons.push_back({BlockedCause::seizing,
                                    fmt::format("Room is reserved, and is free once {} {} exited.", join_some(awaited),
                                                awaited.size() == 1 ? "has" : "have"),
                                    false});
}

}  // namespace drover
