#pragma once

#include <optional>
#include <string_view>

#include "cluster/transaction.hpp"
#include "model/job.hpp"

namespace drover {

/// What `cancel_job` or `retry_job` has done.
struct JobActionOutcome {
  /// False if what was to be cancelled had ended already.
  bool has_changed = false;
  /// For an array: the indexes that were cancelled, or that run again.
  IndexSet indexes;
};

/// Ends the Job, or some indexes of an array, and keeps its record and its logs. `by` is empty if no person asks.
Result<JobActionOutcome> cancel_job(Transaction& transaction, const Job& job, const std::optional<IndexSet>& indexes,
                                    std::string_view by);

/// Queues again what has failed or was cancelled, with new retries. What has succeeded stays so. An array need not have
/// ended.
Result<JobActionOutcome> retry_job(Transaction& transaction, const Job& job, const std::optional<IndexSet>& indexes);

}  // namespace drover
