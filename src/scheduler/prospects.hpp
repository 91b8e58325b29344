#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "scheduler/filter.hpp"
#include "scheduler/loans.hpp"

namespace drover {

/// By when a placed replica will have let go of its room. Nothing for a service, or for a Job with no time limit.
std::optional<Time> end_of(const State& state, const Replica& replica, Time now);

/// What has to end before a waiting replica fits.
struct Opening {
  /// How many of `awaited` have no time limit.
  std::int64_t unlimited = 0;
  /// When the others will have ended.
  Time at;
  NodeFilter::Gone awaited;
};

/// Where and when the next replicas of one waiting Job could fit, if nothing new were started. Jobs are taken to end
/// and services to stay, unless they can be seized.
class Prospects {
 public:
  /// Null unless the Job has replicas that wait for room.
  static std::unique_ptr<Prospects> of(const State& state, const Job& job, Time now);
  Prospects(const State& state, const Job& job, const Workload& workload, Time now);

  std::int64_t waiting() const { return waiting_; }
  /// How many replicas must be placed at once.
  std::int64_t needed() const { return needed_; }
  const RevisionView& revision() const { return revision_; }
  const NodeFilter& filter() const { return filter_; }
  /// What the Quota is charged for them all.
  Resources charge() const;

  /// Whether a Secret, a volume or the like is in the way, which no room would mend.
  bool is_blocked() const { return is_blocked_; }
  /// Whether the node passes the rules that no replica's leaving can satisfy.
  bool may_use(const NodeView& node) const;
  /// How many of the replicas the node could hold, once all that ends has ended.
  std::int64_t capacity_of(const NodeView& node) const;
  /// Whether the nodes could then hold them all.
  bool could_ever_fit() const;

  /// One for each of the first `most` replicas that could fit there. Each includes the ones before it.
  std::vector<Opening> openings_on(const NodeView& node, std::int64_t most) const;
  /// The same for all the replicas under the Quota's limits. Nothing if they would not fit even then.
  std::optional<Opening> opening_in_quota() const;

 private:
  struct Departure {
    std::optional<Time> at;
    const Replica* replica;
  };

  void find_volumes(const Workload& workload, const Replica& first);
  /// Those with a time first, in its order, and then the oldest.
  static void sort(std::vector<Departure>& departures);
  std::vector<Departure> departures_from(const NodeView& node) const;
  /// Adds to the opening as few of the first `departures` as make `fits` true. False if all of them do not.
  template <class Fits>
  static bool await(Opening& opening, std::vector<Departure>& departures, Fits fits);

  const State& state_;
  const Job& job_;
  Time now_;
  const RevisionView& revision_;
  std::int64_t waiting_;
  std::int64_t needed_;
  std::int64_t priority_;
  NodeFilter filter_;
  /// Set if the Job is within its namespace's guarantee.
  std::optional<Loans> loans_;
  bool is_blocked_ = false;
  /// Where its volumes allow it. Empty for any node.
  std::set<const NodeView*> allowed_;
  NameMap<std::string> stale_copies_;
};

}  // namespace drover
