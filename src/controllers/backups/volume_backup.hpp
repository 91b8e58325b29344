#pragma once

#include "controllers/backups/repositories.hpp"
#include "dispatcher/dispatcher.hpp"
#include "model/backup_target.hpp"
#include "model/volume_transfer.hpp"

namespace drover {

/// What the backups of all Volumes to all targets have in common.
struct BackupMeans {
  Cluster& cluster;
  Dispatcher& nodes;
  /// The uids of the replicas that are between their `before` and their `after`. Another backup's `after` would end
  /// what this one's `before` has begun.
  std::multiset<std::string> replicas_in_backup;
};

/// Backs one Volume up to one BackupTarget, with its workload's commands, and records how that went. False if it
/// failed.
Task<bool> back_up_volume(BackupMeans& means, const OpenRepository& repository, const BackupTarget& target,
                          std::shared_ptr<const Volume> volume);

/// Runs the `after` that a backup to `target` has left owing, as soon as that can be done. It needs no repository.
Task<> run_owed_command(BackupMeans& means, std::string target, std::shared_ptr<const Volume> volume);

/// The transfer that leaves the Volume no data to back up for now, or null.
const VolumeTransfer* transfer_in_the_way(const State& state, const Volume& volume);

/// Puts the outcome of a try that `began` then into the record.
void note_backup(BackupRecord& record, Time began, const Result<std::string>& snapshot, Consistency consistency);

}  // namespace drover
