#pragma once

#include <functional>

#include "plan/plan.hpp"
#include "scheduler/filter.hpp"
#include "scheduler/loans.hpp"

namespace drover {

/// Works out whose room a replica may take, remembering what it has taken for others.
/// A Seizer never takes a workload below a floor that holds against the replica, nor takes anything that would not make
/// the replica fit.
class Seizer {
 public:
  struct Offer {
    /// Running now. Empty if the replicas that are stopping already free enough.
    NodeFilter::Gone victims;
    /// The lowest priority number among them. A pool's spare replicas come after every priority.
    std::int64_t dearest = 0;
    /// How many of them their workloads' hooks have chosen.
    std::int64_t chosen = 0;
  };

  /// `own` is the group of the replicas that `filter` checks, none of which is ever a victim.
  Seizer(const State& state, const ReplicaGroup& own, const NodeFilter& filter)
      : state_(state), own_(own), filter_(filter) {}

  /// From here on, those that have had their minimum run time on lent room may be victims too.
  void reclaim(const Loans& loans, Time now);
  /// From here on, no pool gives back more than `most` says. With none, each gives all its spare replicas.
  void limit_pools(std::function<std::int64_t(const Workload&)> most) { most_from_pool_ = std::move(most); }
  /// The earliest time at which a replica that it has passed over will have had its minimum run time.
  std::optional<Time> next_due() const { return next_due_; }

  /// The least important victims, then the fewest, whose going lets one more fit. Nothing if no set does.
  std::optional<Offer> offer_on(const NodeView& node, std::int64_t priority, Time now) const;
  /// Gives all that must have exited before the replica starts. Call it before reserving room for it.
  NodeFilter::Gone accept(const NodeView& node, const Offer& offer);
  /// A workload whose floor is all that stands in the way there.
  std::optional<FilterFailure> floor_in_the_way(const NodeView& node, std::int64_t priority) const;

 private:
  struct Candidate {
    const Replica* replica;
    const Workload* owner;
    std::int64_t priority;
    bool is_lent = false;
    bool is_chosen = false;
  };
  using Candidates = std::vector<Candidate>;
  class Search;

  /// In the order in which they should go.
  Candidates candidates_on(const NodeView& node, std::int64_t priority) const;
  /// The replicas that are on their way out, whose room is nobody else's.
  NodeFilter::Gone leaving(const NodeView& node) const;
  bool fits_without(const NodeView& node, const Candidates& victims) const;
  bool is_due_back(const Replica& replica) const;
  /// How many more replicas the workload gives back as a pool.
  std::int64_t left_in_pool(const Workload& workload) const;
  /// Whether the floor, or the guarantee of its namespace, lets `next` go as well as `victims`.
  bool may_add(const Candidates& victims, const Candidate& next) const;

  const State& state_;
  const ReplicaGroup& own_;
  const NodeFilter& filter_;
  std::unordered_map<const NodeView*, NodeFilter::Gone> taken_;
  /// How many more ready replicas each can lose.
  mutable std::unordered_map<const Workload*, std::int64_t> above_floor_;
  const Loans* loans_ = nullptr;
  std::function<std::int64_t(const Workload&)> most_from_pool_;
  std::unordered_map<const Workload*, std::int64_t> given_back_;
  Time now_;
  mutable std::optional<Time> next_due_;
};

}  // namespace drover
