#pragma once

#include "cluster/transaction.hpp"
#include "control/summary.hpp"

namespace drover {

/// Makes the plan's changes, and adds them to `summary`. `workload` is null for a plan about strays.
void carry_out(Transaction& transaction, const Plan& plan, const Workload* workload, Summary& summary);

/// A Volume, yet to be created, for data that belongs to the seat of `replica` and lies on its node.
Volume seat_volume(const Replica& replica, std::string name);

}  // namespace drover
