#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Stops these replicas of the workload and lowers its count by as many, so that none is replaced and no other goes.
/// Either all of that is done, or none.
Result<> remove_replicas(Transaction& transaction, const Workload& workload, const Strings& names);

}  // namespace drover
