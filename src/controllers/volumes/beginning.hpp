#pragma once

#include "cluster/access/access.hpp"
#include "cluster/transaction.hpp"
#include "io/restic.hpp"
#include "model/volume_transfer.hpp"
#include "state/data_group.hpp"

namespace drover {

// Each of these checks a transfer and commits its VolumeTransfer, which `Transfers` then carries out. An empty `node`
// leaves the choice to Drover.

using TransferPtr = std::shared_ptr<const VolumeTransfer>;

Result<TransferPtr> begin_move(Cluster& cluster, const Volume& volume, const std::string& node,
                               bool is_dry_run = false);

enum class Decider : std::uint8_t { person, policy };
Result<TransferPtr> begin_failover(Cluster& cluster, const Volume& volume, Decider decider);

/// A backup of a Volume, and the BackupTarget that has it.
struct FoundBackup {
  std::string target;
  ResticSnapshot snapshot;
};

/// Restores each backup into the Volume that it is filed under here. One that does not exist is made.
Result<TransferPtr> begin_restore(Cluster& cluster, const Caller& caller, const std::string& ns,
                                  const NameMap<FoundBackup>& backups, std::string node);

/// For a cluster that has lost all its hosts. The transfer waits for a node.
void plan_restore_on_new_host(Transaction& transaction, const std::string& ns, const NameMap<FoundBackup>& backups,
                              std::int64_t awaited_nodes);

std::vector<TransferredVolume> transferred_volumes_of(const DataGroup& group);

/// The Docker volume in which a node builds a copy. `owner` is the uid of the Volume for a standby.
std::string copy_name_for(const Identity& cluster, std::string_view owner);
std::string copy_name_for(const Identity& cluster, const VolumeTransfer& transfer, const TransferredVolume& volume);

}  // namespace drover
