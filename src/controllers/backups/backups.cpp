#include "controllers/backups/backups.hpp"

#include "base/cron.hpp"
#include "cluster/events.hpp"
#include "cluster/listing.hpp"
#include "cluster/storage/backup.hpp"
#include "controllers/backups/tags.hpp"
#include "controllers/backups/volume_backup.hpp"
#include "model/config.hpp"
#include "state/data_group.hpp"
#include "state/indexes/transfers.hpp"

namespace drover {
namespace {

/// Schedules and retries are looked at this often.
constexpr Duration backup_tick = 5s;
constexpr Duration maintenance_retry = 10min;
constexpr std::size_t backups_at_once = 4;
constexpr std::size_t largest_state_backup = std::size_t{2} << 30U;

bool has_restore_from(const State& state, const BackupTarget& target) {
  return std::ranges::any_of(state.view<VolumeTransfer>(), [&](const VolumeTransfer* transfer) {
    return !transfer->has_ended() &&
           std::ranges::count(transfer->status.volumes, target.meta.name, &TransferredVolume::backup_target) > 0;
  });
}

Task<Result<std::string>> save_state(Cluster& cluster, Repositories& repositories, const OpenRepository& repository) {
  CO_TRY_LET(backup, co_await open_backup(cluster));
  CO_TRY_LET(text, co_await read_to_end(*backup, largest_state_backup));
  const std::string sealed = co_await repositories.compute(
      [keys = repository.keys, plain = std::move(text)] { return keys.seal_state(plain); });
  co_return co_await repository.restic.save_stream(
      cluster_state_file, [&](Stream& input) { return input.write(sealed); },
      {fmt::format("--host={}", cluster_state_subject),
       "--tag=" + backup_tags::of(backup_tags::cluster, cluster.identity().id)});
}

}  // namespace

bool is_backup_due(const BackupRecord& record, Time round, Time requested, Time now) {
  if (record.tried < requested) return true;
  if (record.failures == 0) return record.taken < round || record.owes_after;
  return record.tried < round || now >= record.tried + back_off(10s, record.failures - 1, 1h);
}

Backups::Backups(Cluster& cluster, Dispatcher& nodes, Repositories& repositories)
    : cluster_(cluster), nodes_(nodes), repositories_(repositories), tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void Backups::reloaded() {
  tasks_.cancel();
  for (const BackupTarget* target : cluster_.state().view<BackupTarget>())
    tasks_.spawn(tend(target->meta.name, target->meta.uid));
}

void Backups::changed(const Change& change) {
  const Object& object = change.object();
  const auto* target = object.as<BackupTarget>();
  const auto* volume = object.as<Volume>();
  if (target != nullptr && !change.before) tasks_.spawn(tend(object.meta.name, object.meta.uid));
  bool is_news = object.as<Secret>() != nullptr && object.meta.ns == system_namespace;
  if (target != nullptr && change.before)
    is_news = !change.after || change.before->meta.generation != object.meta.generation ||
              change.before->as<BackupTarget>()->status.requested != target->status.requested;
  if (volume != nullptr && change.before)
    is_news = change.before->as<Volume>()->status.backup_requested != volume->status.backup_requested;
  if (!is_news) return;
  ++news_;
  has_news_.notify();
}

Backups::TargetPtr Backups::find(const std::string& name) const {
  return std::static_pointer_cast<const BackupTarget>(cluster_.state().find(BackupTarget::info(), "", name));
}

Task<> Backups::edit_status(const BackupTarget& target, std::function<void(Transaction&, BackupTargetStatus&)> edit) {
  co_await cluster_.until_writable();
  const TargetPtr now = find(target.meta.name);
  if (!now || now->meta.uid != target.meta.uid || now->spec.repository != target.spec.repository) co_return;
  Transaction transaction(cluster_);
  BackupTargetStatus status = now->status;
  edit(transaction, status);
  if (!same(status, now->status)) transaction.edit(*now, [&](BackupTarget& next) { next.status = status; });
  (void)transaction.commit();
}

Task<> Backups::tend(std::string name, std::string uid) {
  for (std::int64_t failures = 0;;) {
    const TargetPtr target = find(name);
    if (!target || target->meta.uid != uid) co_return;
    const std::int64_t news = news_;
    const Result<> done = target->spec.is_suspended ? Result<>() : co_await do_what_is_due(target);
    failures = done ? 0 : failures + 1;
    if (!done) {
      co_await edit_status(*target, [&](Transaction& transaction, BackupTargetStatus& status) {
        status.failure = done.error().message;
        note_backup(status.cluster_state, transaction.now(), Failure(done.error()), Consistency::live);
        record_event(transaction, *target, Severity::warning, "BackupFailed", status.failure);
      });
    }
    if (news == news_) co_await has_news_.wait_for(back_off(backup_tick, failures, 10min));
  }
}

Task<std::vector<Backups::VolumePtr>> Backups::volumes_due(const BackupTarget& target) {
  const State& state = cluster_.state();
  std::vector<VolumePtr> due;
  co_await visit_in_slices(state, Volume::info(), "", [&](const Object& object) {
    const Volume& volume = *object.as<Volume>();
    const BackupRecord* found = lookup(volume.status.backups, target.meta.name);
    const BackupRecord record = found == nullptr ? BackupRecord() : *found;
    // A Volume that is newer than the round waits for the next one.
    const Time round = volume.meta.created <= target.status.round ? target.status.round : Time();
    if (!volume.status.seen || volume.meta.is_being_deleted() ||
        !is_backup_due(record, round, volume.status.backup_requested, cluster_.loop().now()) ||
        !why_not_backed_up(state, volume).empty() ||
        state.index<TransferIndex>().of(volume.meta.ns, volume.meta.name) != nullptr)
      return;
    // An agent is on its way to a server that has just begun to lead. If it does not come, its node is Lost.
    const auto* node = state.get<Node>("", volume.status.node);
    if (node == nullptr || !node->is_ready() || nodes_.is_connected(node->meta.name))
      due.push_back(std::make_shared<Volume>(volume));
  });
  co_return due;
}

Task<> Backups::back_up_volumes(const BackupTarget& target, const OpenRepository& repository,
                                std::vector<VolumePtr> volumes) {
  const auto work = [&]() -> Task<> {
    while (!volumes.empty() && find(target.meta.name) && !find(target.meta.name)->spec.is_suspended) {
      const VolumePtr listed = std::move(volumes.back());
      volumes.pop_back();
      // It may have moved while others were backed up.
      const ObjectPtr volume = cluster_.state().find(Volume::info(), listed->meta.ns, listed->meta.name);
      if (volume && volume->as<Volume>()->status.seen)
        co_await back_up_volume(cluster_, nodes_, repository, target.meta.name,
                                std::static_pointer_cast<const Volume>(volume));
    }
  };
  std::vector<Task<>> workers;
  workers.reserve(backups_at_once);
  for (std::size_t count = 0; count < backups_at_once; ++count) workers.push_back(work());
  co_await all_of(std::move(workers));
}

Task<> Backups::refuse_requests(const BackupTarget& target, const std::vector<VolumePtr>& volumes, Error why) {
  for (const VolumePtr& listed : volumes) {
    co_await cluster_.until_writable();
    const auto* volume = cluster_.state().get<Volume>(listed->meta.ns, listed->meta.name);
    if (volume == nullptr || volume->status.backup_requested == Time()) continue;
    Transaction transaction(cluster_);
    transaction.edit(*volume, [&](Volume& next) {
      BackupRecord& record = next.status.backups[target.meta.name];
      if (record.tried < next.status.backup_requested)
        note_backup(record, transaction.now(), Failure(why), record.consistency);
    });
    (void)transaction.commit();
  }
}

Task<> Backups::back_up_state(const BackupTarget& target, const OpenRepository& repository) {
  const Time began = cluster_.loop().now();
  const Result<std::string> snapshot = co_await save_state(cluster_, repositories_, repository);
  co_await edit_status(target, [&](Transaction& transaction, BackupTargetStatus& status) {
    note_backup(status.cluster_state, began, snapshot, Consistency::dump);
    if (!snapshot)
      record_event(transaction, target, Severity::warning, "BackupFailed",
                   "the cluster's state: " + snapshot.error().message);
  });
}

Task<Result<>> Backups::prune(const BackupTarget& target, const OpenRepository& repository) {
  const Retention& keep = target.spec.keep;
  const std::string ours = "--tag=" + backup_tags::of(backup_tags::cluster, cluster_.identity().id);
  CO_TRY_LET(snapshots, co_await repository.restic.snapshots({ours}));
  NameMap<Time> newest;
  for (const ResticSnapshot& snapshot : snapshots) newest[snapshot.subject] = snapshot.taken;
  constexpr std::size_t most_at_once = 1000;
  Strings expired{"forget", "--quiet"};
  for (const ResticSnapshot& snapshot : snapshots) {
    const auto names = cut(snapshot.subject, '/');
    if (names && cluster_.state().get<Volume>(names->first, names->second) == nullptr &&
        expired.size() < most_at_once && newest[snapshot.subject] + keep.of_deleted < cluster_.loop().now())
      expired.push_back(snapshot.id);
  }
  if (expired.size() > 2) CO_TRY(co_await repository.restic.run(std::move(expired)));
  Strings words{"forget", "--quiet", "--prune", ours, "--group-by=host"};
  for (const auto& [period, count] :
       {std::pair("last", keep.last), std::pair("hourly", keep.hourly), std::pair("daily", keep.daily),
        std::pair("weekly", keep.weekly), std::pair("monthly", keep.monthly)})
    words.push_back(fmt::format("--keep-{}={}", period, count));
  CO_TRY(co_await repository.restic.run(std::move(words)));
  co_return {};
}

Task<> Backups::maintain(const BackupTarget& target, const OpenRepository& repository, bool prunes, bool verifies) {
  // This removes only the locks of programs that have died.
  (void)co_await repository.restic.run({"unlock", "--quiet"});
  const auto note = [&](const Result<>& outcome, Time BackupTargetStatus::* done,
                        std::string BackupTargetStatus::* failure, const char* reason) {
    if (!outcome) maintenance_failed_[target.meta.name] = cluster_.loop().now();
    return edit_status(target,
                       [&target, outcome, done, failure, reason](Transaction& transaction, BackupTargetStatus& status) {
                         status.*failure = outcome ? "" : outcome.error().message;
                         if (outcome) status.*done = transaction.now();
                         if (!outcome) record_event(transaction, target, Severity::warning, reason, status.*failure);
                       });
  };
  if (verifies) {
    Strings words{"check", "--quiet"};
    if (target.spec.verified_percent > 0)
      words.push_back(fmt::format("--read-data-subset={}%", target.spec.verified_percent));
    const Result<> checked =
        (co_await repository.restic.run(std::move(words))).map([](const std::string& /*output*/) {});
    co_await note(checked, &BackupTargetStatus::verified, &BackupTargetStatus::verify_failure, "VerifyFailed");
    // Pruning a damaged repository could drop what a repair would need.
    if (!checked) co_return;
  }
  if (prunes)
    co_await note(co_await prune(target, repository), &BackupTargetStatus::pruned, &BackupTargetStatus::prune_failure,
                  "PruneFailed");
}

Task<Result<>> Backups::do_what_is_due(TargetPtr target) {
  const Time now = cluster_.loop().now();
  const BackupTargetSpec& spec = target->spec;
  CO_TRY_LET(schedule, Cron::parse(spec.cron, spec.time_zone));
  if (schedule.next_after(target->status.round) <= now || target->status.round > now) {
    co_await edit_status(*target,
                         [&](Transaction& /*transaction*/, BackupTargetStatus& status) { status.round = now; });
    ++news_;
    co_return {};
  }
  const BackupTargetStatus& status = target->status;
  std::vector<VolumePtr> volumes = co_await volumes_due(*target);
  // A restore onto new hosts finds only the Volumes that the saved state knows.
  const auto is_first_try = [&](const VolumePtr& volume) {
    return !volume->status.backups.contains(target->meta.name);
  };
  const bool saves_state =
      spec.has_cluster_state && (is_backup_due(status.cluster_state, status.round, status.requested, now) ||
                                 std::ranges::any_of(volumes, is_first_try));
  const bool may_maintain =
      now >= maintenance_failed_[target->meta.name] + maintenance_retry && !has_restore_from(cluster_.state(), *target);
  const bool prunes = may_maintain && status.pruned < status.round;
  const bool verifies = may_maintain && spec.verify_every > 0s && now >= status.verified + spec.verify_every;
  if (volumes.empty() && !saves_state && !prunes && !verifies && status.failure.empty() &&
      status.completed == status.round)
    co_return {};

  // After a failure the repository may be gone, or the nodes' password may have been removed from it.
  if (!target->trouble().empty()) repositories_.forget(target->meta.name);
  const Result<OpenRepository> opened = co_await repositories_.open(target->meta.name);
  if (!opened) {
    co_await refuse_requests(*target, volumes, opened.error());
    co_return Failure(opened.error());
  }
  const OpenRepository& repository = *opened;
  co_await edit_status(*target, [&](Transaction& /*transaction*/, BackupTargetStatus& edited) {
    if (!edited.failure.empty())
      std::tie(edited.cluster_state.failure, edited.cluster_state.failures) = std::pair("", 0);
    std::tie(edited.repository_id, edited.failure) = std::pair(repository.id, "");
  });
  // A server that died while it pruned has left a lock that shuts backups out.
  if (status.pruned < status.round && !volumes.empty()) (void)co_await repository.restic.run({"unlock", "--quiet"});
  co_await back_up_volumes(*target, repository, std::move(volumes));
  if (saves_state) co_await back_up_state(*target, repository);
  co_await edit_status(
      *target, [&](Transaction& /*transaction*/, BackupTargetStatus& edited) { edited.completed = status.round; });
  if ((prunes || verifies) && !has_restore_from(cluster_.state(), *target))
    co_await maintain(*target, repository, prunes, verifies);
  co_return {};
}

}  // namespace drover
