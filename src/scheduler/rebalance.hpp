#pragma once

#include "plan/plan.hpp"

namespace drover {

/// Evens out the nodes, one workload after another, remembering the moves that it has planned.
class Rebalancer {
 public:
  explicit Rebalancer(const State& state);

  /// Successors for those replicas that would rank better on another node. Carry it out before the next call.
  /// The plan stops nothing: each replica goes once its successor is ready.
  /// The replicas that are `chosen` are looked at first.
  Plan plan(const Workload& workload, Time now, const Strings& chosen = {});

 private:
  const State& state_;
  /// By node: how many of its replicas have a successor.
  NameMap<std::int64_t> departing_;
};

}  // namespace drover
