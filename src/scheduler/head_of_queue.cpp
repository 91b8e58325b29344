#include "scheduler/head_of_queue.hpp"

#include <algorithm>
#include <map>

#include "scheduler/bookings.hpp"
#include "state/fair_order.hpp"

namespace drover {
namespace {

/// Of a large cluster's nodes, a Job weighs so many more than it needs, the least loaded first.
constexpr std::int64_t spare_nodes_weighed = 64;
/// Of one user's Jobs, so many shapes are asked whether they could use a node.
constexpr std::int64_t most_shapes_asked = 32;

using NodeList = std::vector<const NodeView*>;

/// Room for one replica.
struct Slot {
  const NodeView* node;
  Opening opening;
  bool is_held;
};

class HeadOfQueue {
 public:
  HeadOfQueue(const State& state, const Job& job, const Prospects& prospects, Time now)
      : state_(state),
        job_(job),
        prospects_(prospects),
        now_(now),
        earlier_(state, job, now),
        held_(job.status.booking.value_or(Booking{})) {}

  std::optional<Booking> book() const {
    const bool has_quota = earlier_.headroom(prospects_.revision(), {}).replicas >= prospects_.needed();
    if (std::optional<Booking> booking = has_quota || will_have_quota() ? book_nodes() : std::nullopt) return booking;
    return !has_quota || job_.status.booking ? book_quota() : std::nullopt;
  }

 private:
  /// True if all that keeps a holder of nodes from its Quota is what was let in as backfill.
  bool will_have_quota() const {
    const std::optional<Opening> opening = held_.nodes.empty() ? std::nullopt : prospects_.opening_in_quota();
    return opening && !opening->awaited.empty() && opening->unlimited == 0 && opening->at <= held_.backfill_until;
  }

  /// Calls `visit` for the Jobs before this one that hold no nodes, until it returns false.
  template <class Visit>
  void walk_ahead(std::string_view only, Visit visit) const {
    const QueueRank own = QueueRank::by_claim(state_, job_);
    std::map<std::pair<std::string_view, std::string_view>, std::int64_t> asked;
    QueueWalk walk(state_, now_, QueueWalk::Scope::firsts, only);
    for (auto step = walk.next(); step && step->job != &job_; step = walk.next()) {
      if (std::pair(step->rank.priority, step->rank.claim) > std::pair(own.priority, own.claim)) return;
      const Job& other = *step->job;
      if (step->shape == nullptr || ++asked[{other.meta.ns, other.spec.user}] > most_shapes_asked) continue;
      const std::unique_ptr<Prospects> theirs = Prospects::of(state_, other, now_);
      if (theirs && !theirs->is_blocked() && !visit(other, *theirs)) return;
    }
  }

  /// Takes out the nodes that a Job before this one could use.
  void leave_to_those_ahead(NodeList& nodes) const {
    // Fair share meters reservations only among rivals. Someone alone must not book every node ahead of newcomers.
    if (const auto& index = state_.index<JobQueueIndex>(); !index.has_rivals(job_)) {
      for (const auto& [holder, requests] : index.holders()) {
        const std::unique_ptr<Prospects> theirs = Prospects::of(state_, *holder, now_);
        if (theirs) std::erase_if(nodes, [&](const NodeView* node) { return theirs->capacity_of(*node) > 0; });
      }
    }
    if (nodes.empty()) return;
    walk_ahead("", [&](const Job& other, const Prospects& theirs) {
      if (Bookings(state_, other, now_).headroom(theirs.revision(), {}).replicas < theirs.needed()) return true;
      if (theirs.needed() > 1 && !theirs.could_ever_fit()) return true;
      std::erase_if(nodes, [&](const NodeView* node) { return theirs.capacity_of(*node) > 0; });
      return !nodes.empty();
    });
  }

  bool holds(const NodeView& node) const { return std::ranges::binary_search(held_.nodes, node.name); }

  NodeList nodes_to_weigh() const {
    NodeList nodes;
    std::int64_t left = prospects_.needed() + spare_nodes_weighed;
    for (const NodeView* node : state_.nodes_by_load()) {
      if ((left <= 0 && !holds(*node)) || earlier_.has_node(*node) || prospects_.capacity_of(*node) == 0) continue;
      nodes.push_back(node);
      --left;
    }
    if (held_.nodes.empty() && !nodes.empty()) leave_to_those_ahead(nodes);
    return nodes;
  }

  /// The earliest first. Where there is no telling, those that wait for the fewest replicas.
  std::vector<Slot> slots_on(const NodeList& nodes) const {
    std::vector<Slot> slots;
    for (const NodeView* node : nodes) {
      for (Opening& opening : prospects_.openings_on(*node, prospects_.needed()))
        slots.push_back({node, std::move(opening), holds(*node)});
    }
    std::ranges::stable_sort(slots, {}, [](const Slot& slot) {
      const Opening& opening = slot.opening;
      return std::tuple(opening.unlimited, opening.unlimited == 0 ? opening.at : Time(), !slot.is_held,
                        opening.awaited.size(), std::string_view(slot.node->name));
    });
    return slots;
  }

  /// Whether a smaller Job could take room that this one needs, and so keep it waiting.
  bool could_be_passed(const std::vector<Slot>& slots) const {
    if (job_.status.booking || prospects_.needed() > 1) return true;
    if (QueueRank::by_claim(state_, job_).claim == Claim::guarantee) return true;
    return std::ranges::any_of(slots, [&](const Slot& slot) {
      // Those that are stopping may be making room for another already.
      if (std::ranges::count(slot.opening.awaited, false, &Replica::is_stopping) > 1) return true;
      const std::optional<FilterFailure> failure = prospects_.filter().check(*slot.node);
      return failure && failure->rule == FilterFailure::Rule::lacks &&
             prospects_.filter().free_on(*slot.node, failure->detail) > 0;
    });
  }

  /// Whether all that is in the way there began after the reservation was last widened. Had the Job reserved that node
  /// instead, it would have had its room by now.
  bool has_turned_over(const Slot& slot) const {
    return !slot.is_held && std::ranges::all_of(slot.opening.awaited, [&](const Replica* replica) {
      return replica->spec.run.or_default().started > held_.widened;
    });
  }

  /// Now, or a moment later. A reservation that tied with an earlier one could rank first by its name, and its Job
  /// would then take the room that the earlier one was promised.
  Time next_place_in_line() const {
    Time since = now_;
    for (const auto& [holder, requests] : state_.index<JobQueueIndex>().holders())
      since = std::max(since, holder->status.booking.value_or(Booking{}).since + 1ms);
    return since;
  }

  std::optional<Booking> book_nodes() const {
    const auto& index = state_.index<JobQueueIndex>();
    if (held_.nodes.empty() && index.holders().size() >= most_bookings) return std::nullopt;
    const std::vector<Slot> slots = slots_on(nodes_to_weigh());
    const std::int64_t needed = prospects_.needed();
    if (std::ssize(slots) < needed || !could_be_passed(slots)) return std::nullopt;

    Booking next = held_.nodes.empty() ? Booking{.since = next_place_in_line(), .widened = now_} : held_;
    next.nodes.clear();
    next.backfill_until = {};
    bool is_certain = true;
    for (const Slot& slot : std::span(slots).first(needed)) {
      next.backfill_until = std::max(next.backfill_until, slot.opening.at);
      is_certain = is_certain && slot.opening.unlimited == 0;
    }
    const bool is_overdue = next.backfill_until != Time() && next.backfill_until + reservation_patience < now_;
    std::int64_t width = needed;
    if (!held_.nodes.empty() && (!is_certain || is_overdue)) {
      width = std::clamp(std::ssize(held_.nodes), needed, std::ssize(slots));
      const auto others = std::span(slots).subspan(width);
      if (std::ranges::any_of(others, [&](const Slot& slot) { return has_turned_over(slot); })) {
        ++width;
        next.widened = now_;
      }
    }
    for (const Slot& slot : std::span(slots).first(width)) next.nodes.push_back(slot.node->name);
    std::ranges::sort(next.nodes);
    // Backfill that starts late must not make room for more of it.
    if (next.nodes == held_.nodes && held_.backfill_until != Time())
      next.backfill_until = std::min(next.backfill_until, held_.backfill_until);
    return next;
  }

  /// Whether a later, smaller Job of the namespace runs.
  bool has_been_passed_in_quota() const {
    const Resources own = prospects_.charge();
    const Amounts& limits = state_.limits_of(job_.meta.ns).limits;
    return std::ranges::any_of(state_.index<JobQueueIndex>().running_in(job_.meta.ns), [&](const Job* other) {
      const auto* workload = state_.get<Workload>(other->meta.ns, other->status.workload);
      if (workload == nullptr || other == &job_ || other->meta.created < job_.meta.created) return false;
      const ReplicaSet& replicas = state_.replicas_of(*workload).all;
      if (replicas.empty()) return false;
      const Resources& theirs = state_.revision_of(**replicas.begin()).needs.resources;
      return std::ranges::any_of(
          limits, [&](const auto& limit) { return theirs[limit.first] > 0 && theirs[limit.first] < own[limit.first]; });
    });
  }

  bool is_first_in_namespace() const {
    bool is_first = true;
    walk_ahead(job_.meta.ns, [&](const Job& /*other*/, const Prospects& theirs) {
      is_first = !theirs.could_ever_fit() || !theirs.opening_in_quota();
      return is_first;
    });
    return is_first;
  }

  /// A Job that its Quota holds back keeps no room on nodes, which other namespaces can use. But once smaller Jobs of
  /// its own namespace have begun to pass it, they could keep the Quota full for good.
  std::optional<Booking> book_quota() const {
    if (state_.limits_of(job_.meta.ns).limits.empty() || earlier_.has_one_in_namespace()) return std::nullopt;
    const bool holds_quota = job_.status.booking && held_.nodes.empty();
    if (!holds_quota && (!is_first_in_namespace() || !has_been_passed_in_quota())) return std::nullopt;
    const std::optional<Opening> opening = prospects_.opening_in_quota();
    if (!opening || !prospects_.could_ever_fit()) return std::nullopt;
    if (!holds_quota) return Booking{.since = now_, .backfill_until = opening->at};
    return Booking{.since = held_.since, .backfill_until = std::min(held_.backfill_until, opening->at)};
  }

  const State& state_;
  const Job& job_;
  const Prospects& prospects_;
  Time now_;
  Bookings earlier_;
  /// What the Job has so far.
  Booking held_;
};

}  // namespace

std::optional<Booking> booking_for(const State& state, const Job& job, Time now) {
  if (!is_in_queue(job) || (!job.status.booking && state.index<JobQueueIndex>().is_behind_its_like(job)))
    return std::nullopt;
  const std::unique_ptr<Prospects> prospects = Prospects::of(state, job, now);
  if (!prospects || prospects->is_blocked()) return std::nullopt;
  return HeadOfQueue(state, job, *prospects, now).book();
}

}  // namespace drover
