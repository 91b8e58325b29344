#pragma once

#include "controllers/backups/repositories.hpp"
#include "controllers/backups/volume_backup.hpp"
#include "dispatcher/dispatcher.hpp"
#include "model/backup_target.hpp"

namespace drover {

/// Whether the record is due for a try. `round` is the time from which a backup must be, or zero if none need be.
bool is_backup_due(const BackupRecord& record, Time round, Time requested, Time now);

/// Backs up what is due to each BackupTarget, applies its retention and verifies it. restic locks a repository for the
/// last two, so they wait until no backup is under way.
class Backups final : public Observer {
 public:
  Backups(Cluster& cluster, Dispatcher& nodes, Repositories& repositories);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  using TargetPtr = std::shared_ptr<const BackupTarget>;
  using VolumePtr = std::shared_ptr<const Volume>;

  /// What is under way for one target.
  struct Tending {
    /// The uids of the Volumes whose backups are running or wait their turn.
    std::set<std::string> begun;
    Semaphore slots{4};
    /// One fewer for each namespace, so that one project's slow commands do not hold up the others.
    NameMap<Semaphore> slots_by_namespace;
    /// After a failure: when to prune or verify again, unless the target's `generation` or `requested` changes.
    Time next_maintenance;
    std::pair<std::int64_t, Time> failed_as;
  };

  struct DueVolumes {
    std::vector<VolumePtr> to_begin;
    /// Whether any Volume is yet to have its first try of this round.
    bool has_untried = false;
  };

  Task<> tend(std::string name, std::string uid);
  /// An error is about the repository as a whole.
  Task<Result<>> do_what_is_due(TargetPtr target, std::shared_ptr<Tending> tending);
  Task<DueVolumes> volumes_due(const BackupTarget& target, const Tending& tending);
  Task<> back_up_in_turn(TargetPtr target, std::shared_ptr<const OpenRepository> repository, VolumePtr listed,
                         std::shared_ptr<Tending> tending);
  Task<> settle(std::string target, VolumePtr volume);
  /// Answers those who wait for a backup of a Volume. The other Volumes' records stay as they are.
  Task<> refuse_requests(std::string target, Error why);
  Task<> back_up_state(const BackupTarget& target, const OpenRepository& repository);
  Task<> maintain(const BackupTarget& target, const OpenRepository& repository, Tending& tending);
  void tell_of_news();
  /// Does nothing if the target has been deleted, or names another repository by now.
  Task<> edit_status(const BackupTarget& target, std::function<void(Transaction&, BackupTargetStatus&)> edit);
  TargetPtr find(const std::string& name) const;

  Cluster& cluster_;
  Repositories& repositories_;
  BackupMeans means_;
  /// As `target/uid`, the Volumes for which `settle` runs.
  std::multiset<std::string> settling_;
  /// When data last went to another node, or the authority changed. A state from before that misleads a restore.
  Time state_outdated_;
  std::string authorities_;
  /// Counts the changes that may have made something due.
  std::int64_t news_ = 0;
  Signal has_news_;
  Scope tasks_;
};

}  // namespace drover
