#pragma once

#include "cluster/cluster.hpp"
#include "io/restic.hpp"
#include "model/backup_target.hpp"

namespace drover {

// The upkeep of a repository. restic locks it against backups meanwhile.

/// Removes the locks of programs that have died, and no others.
Task<> remove_dead_locks(const Restic& restic);

/// After a failure it reads all the data, since another sample could miss the damage.
Task<Result<>> verify_repository(const Restic& restic, const BackupTarget& target);

/// Applies the retention to this cluster's own backups.
Task<Result<>> prune_repository(const Restic& restic, const Cluster& cluster, Retention keep);

}  // namespace drover
