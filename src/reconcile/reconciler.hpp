#pragma once

#include "plan/placement_request.hpp"
#include "plan/plan.hpp"

namespace drover {

/// The workload's next step, from the reconciler for its sort of work. Carry the plan out and ask again, until a plan
/// has no actions. The workload's `status.revision` must exist.
/// No plan takes a ready replica below `floor`, except to delete the workload, and none adds one past `atMost`.
Plan reconcile_workload(const State& state, const Workload& workload, Time now, SchedulerFactory make_scheduler,
                        Seizing seizing);

/// The same for the replicas that have no owner. They are placed and their stops are finished, and no more.
Plan reconcile_orphans(const State& state, std::string_view ns, Time now, SchedulerFactory make_scheduler);

}  // namespace drover
