#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"
#include "controllers/workloads/summary.hpp"

namespace drover {

/// Fills in `help` and `advice` of a blocked reason of the workload. Each command is first tried with the reader's role
/// and rolled back, so that none is shown that would be refused. `missing` is how many replicas have no node.
void add_help(Transaction& transaction, const Caller& reader, const Workload& workload, std::int64_t missing,
              BlockedReason& blocked_reason);

/// The same for each blocked reason of a plan.
void add_help(Transaction& transaction, const Caller& reader, Summary& plan);

}  // namespace drover
