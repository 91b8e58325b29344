#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Makes an empty Batch of the workload, and gives its share.
std::string add_batch(Transaction& transaction, const Workload& workload, BatchSpec spec);
/// Works out the batch's revision and terms from the workload as it is now.
void refresh_batch(Transaction& transaction, const Workload& workload, const Batch& batch);
/// Erases those that want no replicas and have none.
void prune_batches(Transaction& transaction, const Workload& workload);

}  // namespace drover
