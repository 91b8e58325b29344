#pragma once

#include "cluster/transaction.hpp"
#include "plan/plan.hpp"

namespace drover {

/// For a Job's plan that has just been carried out. Tells each replica whose room has become its own when that was, how
/// often its index was started before, and where rank 0 of its gang is. Its node must hear these with its first order.
void begin_runs(Transaction& transaction, const Plan& plan, const Workload& workload);

}  // namespace drover
