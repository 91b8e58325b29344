// The order of the queue: by priority, then by claim, then by fair share between namespaces and between the users of
// one, then by age. It is worked out from the state and the time, and never stored.

#pragma once

#include <compare>
#include <memory>
#include <string_view>
#include <vector>

#include "state/fair_usage.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/state.hpp"

namespace drover {

/// What puts work ahead of fair share, among equals in priority.
enum class Claim : std::uint8_t { service, guaranteed_reservation, guarantee, reservation, none };

/// Less is earlier. The names point into the Job.
struct QueueRank {
  std::int64_t priority = usual_priority;
  Claim claim = Claim::none;
  double namespace_share = 0;
  double user_share = 0;
  Time since;
  std::string_view ns;
  std::string_view name;

  /// Without the shares, which is enough to tell whose reservation binds whom.
  static QueueRank by_claim(const State& state, const Job& job);
  std::partial_ordering operator<=>(const QueueRank&) const = default;
};

/// How much of the cluster namespaces and users have had, against their weights.
///
/// To decayed usage it adds what they hold or have reserved, as if they kept it for some time yet. So a start counts at
/// once, and a burst of free room is split by the weights.
class FairShares {
 public:
  FairShares(const State& state, Time now);

  Usage load_of(std::string_view ns) const;
  Usage load_of(std::string_view ns, std::string_view user) const;
  /// What a start adds to a load.
  Usage load_for(const Resources& requests) const { return Usage::per_second(holding_of(requests)) * horizon_seconds_; }

  double of_namespace(std::string_view ns) const;
  double of_user(std::string_view ns, std::string_view user) const { return dominant_share(load_of(ns, user), state_); }

 private:
  const State& state_;
  Time now_;
  double horizon_seconds_;
};

/// Goes through the waiting Jobs in order. Any change to the state ends the walk.
class QueueWalk {
 public:
  enum class Scope : std::uint8_t {
    /// Every Job, each taken to start before the next is chosen.
    all,
    /// As things stand now, and only the oldest Job of each shape.
    firsts,
  };

  struct Step {
    const Job* job = nullptr;
    /// Null for a Job with a reservation on nodes.
    const JobQueueIndex::Shape* shape = nullptr;
    QueueRank rank;
  };

  /// With `only`, it keeps to that namespace.
  QueueWalk(const State& state, Time now, Scope scope, std::string_view only = {});
  QueueWalk(const QueueWalk&) = delete;
  QueueWalk& operator=(const QueueWalk&) = delete;
  ~QueueWalk();

  /// Nothing at the end.
  std::optional<Step> next();

 private:
  class Group;

  const State& state_;
  FairShares shares_;
  Scope scope_;
  /// The last is the earliest.
  std::vector<Step> holders_;
  /// A heap, with a Group for each namespace.
  std::vector<std::unique_ptr<Group>> groups_;
};

}  // namespace drover
