#pragma once

#include "controllers/backups/repositories.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Backs one Volume up to one BackupTarget, with its workload's commands, and records how that went.
Task<> back_up_volume(Cluster& cluster, Dispatcher& nodes, const OpenRepository& repository, std::string target,
                      std::shared_ptr<const Volume> volume);

/// Puts the outcome of a try that `began` then into the record.
void note_backup(BackupRecord& record, Time began, const Result<std::string>& snapshot, Consistency consistency);

}  // namespace drover
