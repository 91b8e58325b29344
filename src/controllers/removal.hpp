#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Stops these replicas of the workload and lowers its count by as many, so that none is replaced and no other goes.
/// It does all of that or fails.
Result<> remove_replicas(Transaction& transaction, const Workload& workload, const Strings& names);

}  // namespace drover
