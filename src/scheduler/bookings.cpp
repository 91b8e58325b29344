#include "scheduler/bookings.hpp"

#include <algorithm>

#include "state/fair_order.hpp"

namespace drover {
namespace {

/// Whether replicas of the two could keep each other off a node by something that is not a mere amount.
bool may_clash(const NodeFilter& one, const NodeFilter& other) {
  const auto is_particular = [](const Needs& needs) {
    return needs.wants_all_gpus || !needs.gpus.empty() || needs.resources[gpu_resource] % whole_gpu != 0;
  };
  const auto clashes = [&](const HostPort& port) { return port.clashes_with_any(other.needs().ports); };
  const bool both_want_gpus = one.needs().resources[gpu_resource] > 0 && other.needs().resources[gpu_resource] > 0;
  return one.placement().is_anti_affine_to() || other.placement().is_anti_affine_to() ||
         std::ranges::any_of(one.needs().ports, clashes) ||
         (both_want_gpus && (is_particular(one.needs()) || is_particular(other.needs())));
}

/// Jobs mostly end well before their limits, so backfill that lasts to the promised time does delay a reservation. That
/// would let whoever has the most small Jobs take any share. So who has had more than the holder gets only a part of
/// the time. A smaller part than this leaves more room idle than it gives back, on the traces of `bench/trace.py`.
constexpr double least_backfill_part = 0.5;

double backfill_part(const State& state, const Job& job, const Job& holder, Time now) {
  const FairShares shares(state, now);
  const auto share_of = [&](const Job& one) {
    return job.meta.ns == holder.meta.ns ? shares.of_user(one.meta.ns, one.spec.user)
                                         : shares.of_namespace(one.meta.ns);
  };
  const double own = share_of(job);
  const double theirs = share_of(holder);
  return own > theirs ? std::max(theirs / own, least_backfill_part) : 1;
}

}  // namespace

Bookings::Bookings(const State& state, const Job& job, Time now) : state_(state), ns_(job.meta.ns), now_(now) {
  const auto& index = state.index<JobQueueIndex>();
  if (index.holders().empty() && index.quota_holders_in(ns_).empty()) return;
  const QueueRank own = QueueRank::by_claim(state, job);
  for (const auto& [other, requests] : index.holders()) {
    if (QueueRank::by_claim(state, *other) < own) add(*other, job);
  }
  for (const Job* other : index.quota_holders_in(ns_)) {
    // Of two with reservations the earlier binds the later, so that they never wait for each other.
    const QueueRank theirs = QueueRank::by_claim(state, *other);
    const bool binds_equal = !job.status.booking || (own.claim != Claim::guaranteed_reservation &&
                                                     own.claim != Claim::reservation && theirs < own);
    if (theirs.priority == own.priority ? binds_equal && theirs.claim <= own.claim : theirs.priority < own.priority)
      add(*other, job);
  }
}

void Bookings::add(const Job& other, const Job& job) {
  const auto* workload = state_.get<Workload>(other.meta.ns, other.status.workload);
  if (!other.status.booking || workload == nullptr || state_.replicas_of(*workload).pending.empty()) return;
  const Booking& booking = *other.status.booking;
  const Duration longest = job.spec.longest_run().value_or(Duration::max());
  const Duration left = booking.backfill_until - now_;
  const bool ends_in_time = longest <= left;
  // The shares cost a pass over the namespaces, and seldom decide.
  const bool is_allowed = ends_in_time && (longest <= left * least_backfill_part ||
                                           longest <= left * backfill_part(state_, job, other, now_));
  holders_.push_back({&other, &booking, ends_in_time, is_allowed});
}

std::optional<Time> Bookings::barred_until() const {
  std::optional<Time> until;
  for (const Holder& holder : holders_) {
    if (holder.ends_in_time && !holder.can_be_backfilled)
      until = std::min(until.value_or(Time::max()), holder.booking->backfill_until);
  }
  return until;
}

bool Bookings::has_node(const NodeView& node) const {
  return std::ranges::any_of(
      holders_, [&](const Holder& holder) { return std::ranges::binary_search(holder.booking->nodes, node.name); });
}

bool Bookings::has_one_in_namespace() const {
  return std::ranges::any_of(holders_, [&](const Holder& holder) { return holder.job->meta.ns == ns_; });
}

const Prospects* Bookings::prospects_of(const Holder& holder) const {
  if (!holder.prospects) holder.prospects = Prospects::of(state_, *holder.job, now_);
  return holder.prospects.get();
}

bool Bookings::leaves_enough(const Holder& holder, const NodeView& node, const NodeFilter& own) const {
  const Prospects& theirs = *prospects_of(holder);
  const std::vector<Opening> openings =
      theirs.openings_on(node, std::ssize(std::ranges::equal_range(holder.booking->nodes, node.name)));
  // The node is of no use to the holder any more, which it will find at its next turn.
  if (openings.empty()) return true;
  if (may_clash(own, theirs.filter())) return false;
  NodeFilter::Gone gone = openings.back().awaited;
  std::ranges::copy_if(node.replicas, std::back_inserter(gone), [&](const Replica* replica) {
    return end_of(state_, *replica, now_).value_or(Time::max()) <= holder.booking->backfill_until &&
           std::ranges::count(openings.back().awaited, replica) == 0;
  });
  const Resources wanted = multiple_of(theirs.filter().needs().resources, std::ssize(openings));
  const Resources taken = own.reserved_on(node) + own.needs().resources;
  const auto is_enough = [&](std::string_view resource) {
    return wanted[resource] == 0 || taken[resource] == 0 ||
           theirs.filter().free_on(node, resource, gone) >= wanted[resource] + taken[resource];
  };
  return is_enough("cpu") && is_enough("memory") && is_enough("replicas") &&
         std::ranges::all_of(wanted.counted, [&](const auto& entry) { return is_enough(entry.first); });
}

bool Bookings::is_delayed_on(const NodeView& node, const NodeFilter& own) const {
  return std::ranges::any_of(holders_, [&](const Holder& holder) {
    return !holder.can_be_backfilled && std::ranges::binary_search(holder.booking->nodes, node.name) &&
           !leaves_enough(holder, node, own);
  });
}

Headroom Bookings::headroom(const RevisionView& revision, const Resources& spent) const {
  Headroom plain = quota_headroom(state_, revision, spent);
  if (plain.replicas == Headroom().replicas) return plain;
  Resources kept;
  for (const Holder& holder : holders_) {
    if (holder.job->meta.ns == ns_ && !holder.can_be_backfilled) kept += prospects_of(holder)->charge();
  }
  if (kept.replicas == 0) return plain;
  Headroom less = quota_headroom(state_, revision, spent + kept);
  less.limit.cause = BlockedCause::reserved;
  less.limit.message += ", and what is free of that is reserved for a Job ahead in the queue";
  return Headroom::lesser(std::move(plain), std::move(less));
}

}  // namespace drover
