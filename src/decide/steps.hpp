#pragma once

#include "decide/placer.hpp"

namespace drover {

/// What the steps of planning share. Each step reads the state as it is, so the first one that acts ends the plan.
struct Planning {
  const State& state;
  const Group& group;
  Time now;
  Plan plan;

  Placer placer() const { return {state, group, plan.failures}; }
};

/// Moves each stopping replica along: to termination when its wait is over, and out when it has exited.
void advance_stops(Planning& planning);
void place_pending(Planning& planning);
void report_trouble(Planning& planning);

/// Adopts and releases by the selector.
void sort_out_ownership(Planning& planning, const Workload& workload);
void stop_everything(Planning& planning, const Workload& workload);
void shrink(Planning& planning, const Workload& workload);
void grow(Planning& planning, const Workload& workload);
/// How many replicas count toward `desired`. Two in a handover are one, and so is a stopping one with a successor due.
std::int64_t head_count(const Group& group);

/// Stops each predecessor whose successor is ready, and each successor that is no longer wanted.
void finish_handovers(Planning& planning, const Workload& workload);
/// Gives waiting replicas the present template, which costs nothing since they have not started.
void renew_pending(Planning& planning, const Workload& workload);
/// Starts to replace one outdated replica, if the last replacement has ended well.
void roll(Planning& planning, const Workload& workload);

/// Moves replicas off nodes that cannot start them, ever more slowly.
void move_failed(Planning& planning, const Workload& workload);
/// The workload's failures that are recent enough to count.
std::vector<NodeFailure> recent_failures(const Workload& workload, Time now);

}  // namespace drover
