#pragma once

#include "cluster/access.hpp"
#include "cluster/transaction.hpp"
#include "control/summary.hpp"

namespace drover {

/// Fills in `help` and `advice` of an obstacle of the workload. Each command is first tried with the reader's role and
/// rolled back, so that none is shown that would be refused. `missing` is how many replicas have no node.
void add_help(Transaction& transaction, const Caller& reader, const Workload& workload, std::int64_t missing,
              Obstacle& obstacle);

/// The same for each obstacle of a plan.
void add_help(Transaction& transaction, const Caller& reader, Summary& plan);

}  // namespace drover
