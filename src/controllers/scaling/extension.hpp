#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Renews the running time slices of a Workload, a Batch or a Replica: each ends `by` later, or without that, a whole
/// slice from now. Gives when they end, by the replica's name. It is an error if none is running.
Result<NameMap<Time>> extend_slices(Transaction& transaction, const Object& subject, std::optional<Duration> by);

}  // namespace drover
