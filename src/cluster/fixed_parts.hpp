#pragma once

#include "cluster/transaction.hpp"
#include "state/state.hpp"

namespace drover {

/// Refuses a change to what a Job or an Autoscaler writes.
Result<> check_is_own_master(const State& state, const Workload& current, const WorkloadSpec& next);
/// The same for any change of the workload's own count.
Result<> check_count_is_free(const State& state, const Workload& workload);

/// Adds a fault if a new template could never reach the replicas that run.
void check_update_can_proceed(const Workload& current, const WorkloadSpec& next, ValidationErrors& faults);
/// Holds a workload that Drover has changed, or may, to the rules for a user's.
Result<> check_own_rules(const Workload& workload);
void check_job_change(const Job& current, const JobSpec& next, ValidationErrors& faults);

/// For a Job with `rerun`.
bool calls_for_another_run(const Job& current, const JobSpec& next);
/// It waits again, and starts once its last run has gone.
const Job& run_again(Transaction& transaction, const Job& job);

/// Why no replica of `current` could ever be replaced under the spec `next`, if that is so.
std::optional<std::string> why_update_cannot_proceed(const Workload& current, const WorkloadSpec& next);

}  // namespace drover
