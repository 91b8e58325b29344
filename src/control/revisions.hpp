#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// The name of the Revision that holds the workload's present template, made now if there is none.
/// Going back to an earlier template goes back to its Revision, so replicas that still run it are kept.
std::string ensure_revision(Transaction& transaction, const Workload& workload);

/// Erases all but the newest ten of the revisions that nothing uses.
void prune_revisions(Transaction& transaction, const Workload& workload);

}  // namespace drover
