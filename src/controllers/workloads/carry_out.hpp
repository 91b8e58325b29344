#pragma once

#include "cluster/transaction.hpp"
#include "controllers/workloads/summary.hpp"
#include "lifecycle/events.hpp"
#include "scheduler/filter.hpp"

namespace drover {

/// Makes the plan's changes, and adds them to `summary`. `workload` is null for a plan about orphans.
void carry_out(Transaction& transaction, const Plan& plan, const Workload* workload, Summary& summary);

/// Adds events for what the summary says was done for the workload, and for those whose room it has seized.
void record_actions(Transaction& transaction, const Workload& workload, const Summary& summary);

/// The address and GPUs that a replica gets on `node`, as they are once the replicas that it `awaits` have gone.
Allocation allocate(const State& state, const Replica& replica, const std::string& node,
                    const NodeFilter::Gone& awaits);
/// Records where the replica's data will be, in the same change that sends it there.
void bind_data(Transaction& transaction, const Replica& replica, Summary& summary);

}  // namespace drover
