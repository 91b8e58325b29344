#pragma once

#include "model/sync.hpp"
#include "state/state.hpp"

namespace drover {

/// A line for each object that the dry run of a commit would change. It names fields, and never shows their values.
Strings drift_in(Peek dry_run);

/// The titles of the members that it would prune.
Strings pruned_in(Peek dry_run);

/// Stays the same for as long as nothing in the Sync's Stacks has changed.
std::string fingerprint_of_stacks(const State& state, const Sync& sync);

/// By `NAMESPACE/NAME`, the Revision that each workload of those Stacks should run.
NameMap<std::string> revisions_of_stacks(const State& state, const Sync& sync);

/// Says which workload has gone back from the Revision that the commit gave it, and why. Empty if none has.
std::string describe_rollback(const State& state, const Sync& sync);

}  // namespace drover
