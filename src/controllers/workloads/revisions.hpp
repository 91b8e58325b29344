#pragma once

#include "cluster/transaction.hpp"
#include "state/inputs.hpp"

namespace drover {

/// The name of the workload's Revision that holds this, with its images, and pins those values, made now if there is
/// none. Going back to an earlier template goes back to its Revision, so replicas that still run it are kept.
std::string ensure_revision(Transaction& transaction, const Workload& workload, RevisionSpec wanted,
                            const InputValues& inputs = {});

/// Newest first.
std::vector<const Revision*> revisions_of(const State& state, const Workload& workload);

/// Erases all but the newest ten of the revisions that nothing uses. A manual workload keeps none of those.
void prune_revisions(Transaction& transaction, const Workload& workload);

}  // namespace drover
