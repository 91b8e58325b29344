#include "state/fair_order.hpp"

#include <algorithm>

#include "state/guarantees.hpp"

namespace drover {
namespace {

/// Running work is counted ahead for this part of the usage on record. A fixed time would be either too short to
/// matter beside a week of usage, or so long that an hour's usage could not correct an uneven split.
constexpr double horizon_in_usage = 0.1;
constexpr double least_horizon_seconds = 5;

double horizon_for(const State& state, Time now) {
  Usage all;
  for (const auto& [ns, users] : state.index<JobQueueIndex>().by_namespace()) all += decayed_usage(state, ns, now);
  return std::max(dominant_share(all, state) * horizon_in_usage, least_horizon_seconds);
}

std::int64_t priority_given(const State& state, std::string_view ns, std::optional<std::int64_t> priority) {
  return state.priority_of(ns, {.priority = priority});
}

constexpr auto later_first = [](const auto& one, const auto& other) { return other->rank() < one->rank(); };

/// What is left of one user's Jobs in one namespace.
class UserCursor {
 public:
  UserCursor(const State& state, std::string_view ns, const JobQueueIndex::ByPriority& lanes, QueueWalk::Scope scope,
             const Usage& load)
      : state_(state), load_(load), rank_{.user_share = dominant_share(load, state), .ns = ns} {
    for (const auto& [priority, lane] : lanes) {
      const JobQueueIndex::OldestFirst& jobs = scope == QueueWalk::Scope::all ? lane.jobs : lane.firsts;
      lanes_.push_back({priority_given(state, ns, priority), jobs.begin(), jobs.end()});
    }
    choose_lane();
  }

  const QueueRank& rank() const { return rank_; }
  const JobQueueIndex::Entry& entry() const { return *lanes_.front().at; }
  void set_claim(Claim claim) { rank_.claim = claim; }
  void charge(const Usage& load) { rank_.user_share = dominant_share(load_ += load, state_); }

  /// False if no Job is left.
  bool advance() {
    if (++lanes_.front().at == lanes_.front().end) lanes_.erase(lanes_.begin());
    if (!lanes_.empty()) choose_lane();
    return !lanes_.empty();
  }

 private:
  struct LaneCursor {
    std::int64_t priority;
    JobQueueIndex::OldestFirst::const_iterator at;
    JobQueueIndex::OldestFirst::const_iterator end;
  };

  void choose_lane() {
    const auto is_earlier = [](const LaneCursor& one, const LaneCursor& other) {
      return one.priority != other.priority ? one.priority < other.priority : *one.at < *other.at;
    };
    std::iter_swap(lanes_.begin(), std::ranges::min_element(lanes_, is_earlier));
    rank_.priority = lanes_.front().priority;
    rank_.since = entry().created;
    rank_.name = entry().job->meta.name;
  }

  const State& state_;
  Usage load_;
  QueueRank rank_;
  std::vector<LaneCursor> lanes_;
};

}  // namespace

QueueRank QueueRank::by_claim(const State& state, const Job& job) {
  const std::optional<Booking>& booking = job.status.booking;
  const bool holds_nodes = booking && !booking->nodes.empty();
  const Claim if_guaranteed = holds_nodes ? Claim::guaranteed_reservation : Claim::guarantee;
  const Claim otherwise = holds_nodes ? Claim::reservation : Claim::none;
  return {.priority = priority_given(state, job.meta.ns, job.spec.priority),
          .claim = is_guaranteed(state, job) ? if_guaranteed : otherwise,
          .since = holds_nodes ? booking->since : job.meta.created,
          .ns = job.meta.ns,
          .name = job.meta.name};
}

FairShares::FairShares(const State& state, Time now)
    : state_(state), now_(now), horizon_seconds_(horizon_for(state, now)) {}

Usage FairShares::load_of(std::string_view ns) const {
  Usage load = decayed_usage(state_, ns, now_) + (held_by(state_, ns) * horizon_seconds_);
  for (const auto& [job, requests] : state_.index<JobQueueIndex>().holders()) {
    if (job->meta.ns == ns) load += load_for(requests);
  }
  return load;
}

Usage FairShares::load_of(std::string_view ns, std::string_view user) const {
  Usage load = decayed_usage(state_, ns, user, now_) + (held_by(state_, ns, user) * horizon_seconds_);
  for (const auto& [job, requests] : state_.index<JobQueueIndex>().holders()) {
    if (job->meta.ns == ns && job->spec.user == user) load += load_for(requests);
  }
  return load;
}

double FairShares::of_namespace(std::string_view ns) const {
  return dominant_share(load_of(ns), state_) / static_cast<double>(state_.limits_of(ns).weight);
}

/// What is left of one namespace's Jobs.
class QueueWalk::Group {
 public:
  Group(const QueueWalk& walk, std::string_view ns, const JobQueueIndex::ByUser& users)
      : walk_(walk),
        quota_(walk.state_.limits_of(ns)),
        load_(walk.shares_.load_of(ns)),
        used_(walk.state_.used_in(ns)) {
    for (const auto& [job, requests] : walk.state_.index<JobQueueIndex>().holders()) {
      if (job->meta.ns == ns && walk.scope_ == Scope::all) used_ += requests;
    }
    for (const auto& [user, lanes] : users)
      users_.push_back(
          std::make_unique<UserCursor>(walk.state_, ns, lanes, walk.scope_, walk.shares_.load_of(ns, user)));
    renew_claims();
    renew_rank();
  }

  const QueueRank& rank() const { return rank_; }
  bool empty() const { return users_.empty(); }

  Step take() {
    std::ranges::pop_heap(users_, later_first);
    UserCursor& user = *users_.back();
    const Step step{user.entry().job, user.entry().shape, rank_};
    const bool is_started = walk_.scope_ == Scope::all;
    if (is_started) {
      const Usage load = walk_.shares_.load_for(step.shape->requests);
      user.charge(load);
      load_ += load;
      if (!quota_.guarantee.empty()) used_ += step.shape->requests;
    }
    if (user.advance()) {
      judge_claim(user);
      std::ranges::push_heap(users_, later_first);
    } else {
      users_.pop_back();
    }
    if (is_started && !empty() && users_.front()->rank().claim == Claim::guarantee) renew_claims();
    if (!empty()) renew_rank();
    return step;
  }

 private:
  void judge_claim(UserCursor& user) const {
    const Resources& asked = user.entry().shape->requests;
    const bool is_within = !quota_.guarantee.empty() && is_within_guarantee(quota_.guarantee, used_ + asked, asked);
    user.set_claim(is_within ? Claim::guarantee : Claim::none);
  }

  void renew_claims() {
    for (const std::unique_ptr<UserCursor>& user : users_) judge_claim(*user);
    std::ranges::make_heap(users_, later_first);
  }

  void renew_rank() {
    rank_ = users_.front()->rank();
    rank_.namespace_share = dominant_share(load_, walk_.state_) / static_cast<double>(quota_.weight);
  }

  const QueueWalk& walk_;
  const QuotaSpec& quota_;
  Usage load_;
  /// Followed only under a guarantee.
  Resources used_;
  /// A heap.
  std::vector<std::unique_ptr<UserCursor>> users_;
  QueueRank rank_;
};

QueueWalk::QueueWalk(const State& state, Time now, Scope scope, std::string_view only)
    : state_(state), shares_(state, now), scope_(scope) {
  const auto& index = state.index<JobQueueIndex>();
  for (const auto& [job, requests] : index.holders()) {
    if (only.empty() || job->meta.ns == only) holders_.push_back({job, nullptr, QueueRank::by_claim(state, *job)});
  }
  std::ranges::sort(holders_, [](const Step& one, const Step& other) { return other.rank < one.rank; });
  for (const auto& [ns, users] : index.by_namespace()) {
    if (only.empty() || ns == only) groups_.push_back(std::make_unique<Group>(*this, ns, users));
  }
  std::ranges::make_heap(groups_, later_first);
}

QueueWalk::~QueueWalk() = default;

std::optional<QueueWalk::Step> QueueWalk::next() {
  if (!holders_.empty() && (groups_.empty() || holders_.back().rank < groups_.front()->rank())) {
    const Step step = holders_.back();
    holders_.pop_back();
    return step;
  }
  if (groups_.empty()) return std::nullopt;
  std::ranges::pop_heap(groups_, later_first);
  const Step step = groups_.back()->take();
  if (groups_.back()->empty()) {
    groups_.pop_back();
  } else {
    std::ranges::push_heap(groups_, later_first);
  }
  return step;
}

}  // namespace drover
