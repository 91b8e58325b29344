#pragma once

#include "controllers/backups/repositories.hpp"
#include "dispatcher/dispatcher.hpp"
#include "model/backup_target.hpp"

namespace drover {

/// Whether the record is due for a try. `round` is the time from which a backup must be, or zero if none need be.
bool is_backup_due(const BackupRecord& record, Time round, Time requested, Time now);

/// Backs up what is due to each BackupTarget, applies its retention and verifies it. restic locks a repository for the
/// last two, so each target does one thing after another.
class Backups final : public Observer {
 public:
  Backups(Cluster& cluster, Dispatcher& nodes, Repositories& repositories);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  using TargetPtr = std::shared_ptr<const BackupTarget>;
  using VolumePtr = std::shared_ptr<const Volume>;

  Task<> tend(std::string name, std::string uid);
  /// An error is about the repository as a whole.
  Task<Result<>> do_what_is_due(TargetPtr target);
  Task<std::vector<VolumePtr>> volumes_due(const BackupTarget& target);
  Task<> back_up_volumes(const BackupTarget& target, const OpenRepository& repository, std::vector<VolumePtr> volumes);
  /// Answers those who wait for a backup of one of these Volumes. The others' records stay as they are.
  Task<> refuse_requests(const BackupTarget& target, const std::vector<VolumePtr>& volumes, Error why);
  Task<> back_up_state(const BackupTarget& target, const OpenRepository& repository);
  Task<Result<>> prune(const BackupTarget& target, const OpenRepository& repository);
  Task<> maintain(const BackupTarget& target, const OpenRepository& repository, bool prunes, bool verifies);
  /// Does nothing if the target has been deleted, or names another repository by now.
  Task<> edit_status(const BackupTarget& target, std::function<void(Transaction&, BackupTargetStatus&)> edit);
  TargetPtr find(const std::string& name) const;

  Cluster& cluster_;
  Dispatcher& nodes_;
  Repositories& repositories_;
  /// By target: when pruning or verifying last failed.
  NameMap<Time> maintenance_failed_;
  /// Counts the changes that may have made something due.
  std::int64_t news_ = 0;
  Signal has_news_;
  Scope tasks_;
};

}  // namespace drover
