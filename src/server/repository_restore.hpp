#pragma once

#include "base/task.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace drover {

struct RepositoryRestore {
  std::string repository;
  /// As in a BackupTarget's Secret. Without a key for SFTP, the user's own ssh settings are used.
  NameMap<std::string> login;
  /// Only backups up to this time count. Zero for the newest.
  Time at;
  /// The id of a backup of the cluster's state, or its start. Empty to go by the time.
  std::string snapshot;
  /// The nodes are gone too, so they are removed, and each Volume is restored.
  bool is_on_new_hosts = false;
};

/// The cluster's state from a restic repository, as the text of a backup for a server to begin with.
Task<Result<std::string>> state_from_repository(RepositoryRestore wanted);

}  // namespace drover
