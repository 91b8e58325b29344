#pragma once

#include <vector>

#include "state/indexes/pools.hpp"
#include "state/state.hpp"

namespace drover {

// A pool is an elastic workload. Its replicas above `atLeast` are spare: they run on room that any other work may take.

inline bool has_pools(const State& state) { return !state.index<PoolIndex>().all().empty(); }

/// How many of the workload's replicas are spare. None, unless it is a pool. Which ones is open until one is taken.
std::int64_t spare_count(const State& state, const Workload& workload);

/// As many of the node's replicas as their pools could give back together.
std::vector<const Replica*> spare_on(const State& state, const NodeView& node);

/// The largest part of any of the cluster's resources that one replica of the pool takes. Pools share free room so
/// that this, times their spare replicas, is as even as it can be.
double weight_of(const State& state, const Workload& pool);

/// A workload that is short of replicas, and how many it lacks.
struct Shortfall {
  const Workload* workload;
  const RevisionView* revision;
  std::int64_t count;
};

/// The work of a namespace that wants more of its Quota, as far as the Quota would hold it without the spare replicas.
/// Empty if the namespace has no limits.
std::vector<Shortfall> shortfalls_in_quota(const State& state, const std::string& ns);

/// What the namespace's stopping replicas are still charged.
Resources charge_of_stopping(const State& state, const std::string& ns);

}  // namespace drover
