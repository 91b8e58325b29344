#pragma once

#include "cluster/transaction.hpp"
#include "state/state.hpp"

namespace drover {

/// Refuses a change to the workload's count if a Job or an Autoscaler sets that.
Result<> check_count_is_free(const State& state, const Workload& workload);
/// Holds a workload that Drover has changed, or may, to the rules for a user's.
Result<> check_own_rules(const Workload& workload);

/// Makes the Job wait again. It starts once its last run has gone.
const Job& run_again(Transaction& transaction, const Job& job);

/// Why no replica of `current` could ever be replaced under the spec `next`, if that is so.
std::optional<std::string> why_update_cannot_proceed(const Workload& current, const WorkloadSpec& next);

}  // namespace drover
