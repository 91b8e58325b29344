#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Does what is due for a Job, but for running its replicas, which is its Workload's part: it waits for other Jobs,
/// makes that Workload or the Jobs of its schedule, and cleans up. Gives when to look again.
std::optional<Time> advance_job(Transaction& transaction, const Job& job);

/// With an event if it ends.
void set_job_status(Transaction& transaction, const Job& job, const JobStatus& next);

}  // namespace drover
