#include "controllers/backups/backups.hpp"

#include "base/cron.hpp"
#include "base/held_names.hpp"
#include "cluster/events.hpp"
#include "cluster/listing.hpp"
#include "cluster/storage/backup.hpp"
#include "controllers/backups/maintenance.hpp"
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
/// The check after a failed one reads all the data.
constexpr Duration damage_retry = 24h;
constexpr Duration longest_wait_for_last_round = 1h;
constexpr std::size_t backups_of_one_namespace = 3;
constexpr std::size_t largest_state_backup = std::size_t{2} << 30U;

bool has_restore_from(const State& state, const BackupTarget& target) {
  return std::ranges::any_of(state.view<VolumeTransfer>(), [&](const VolumeTransfer* transfer) {
    return transfer->status.step <= TransferStep::copying &&
           std::ranges::count(transfer->status.volumes, target.meta.name, &TransferredVolume::backup_target) > 0;
  });
}

bool is_verification_due(const BackupTarget& target, Time now) {
  return target.spec.verify_every > 0s &&
         (now >= target.status.verified + target.spec.verify_every || !target.status.verify_failure.empty());
}

Task<Result<std::string>> save_state(Cluster& cluster, Repositories& repositories, const OpenRepository& repository) {
  CO_TRY_LET(backup, co_await open_backup(cluster));
  CO_TRY_LET(text, co_await read_to_end(*backup, largest_state_backup));
  const std::string sealed = co_await repositories.compute(
      [keys = repository.keys, plain = std::move(text)] { return keys.seal_state(plain); });
  co_return co_await repository.restic.save_stream(
      cluster_state_file, [&](Stream& input) { return input.write(sealed); },
      {fmt::format("--host={}", cluster_state_subject),
       "--tag=" + backup_tags::of(backup_tags::cluster, cluster.identity().lineage())});
}

}  // namespace

bool is_backup_due(const BackupRecord& record, Time round, Time requested, Time now) {
  if (record.tried < requested) return true;
  if (record.failures == 0) return record.taken < round;
  return record.tried < round || now >= record.tried + back_off(10s, record.failures - 1, 1h);
}

Backups::Backups(Cluster& cluster, Dispatcher& nodes, Repositories& repositories)
    : cluster_(cluster),
      repositories_(repositories),
      means_{cluster, nodes},
      authorities_(cluster.identity().trusted()),
      tasks_(cluster.loop()) {
  cluster.observe(*this);
  reloaded();
}

void Backups::reloaded() {
  tasks_.cancel();
  if (std::exchange(authorities_, cluster_.identity().trusted()) != cluster_.identity().trusted())
    state_outdated_ = cluster_.loop().now();
  for (const BackupTarget* target : cluster_.state().view<BackupTarget>())
    tasks_.spawn(tend(target->meta.name, target->meta.uid));
  for (const Volume* volume : cluster_.state().view<Volume>()) {
    for (const auto& [target, record] : volume->status.backups) {
      if (record.owes_after) tasks_.spawn(settle(target, std::make_shared<Volume>(*volume)));
    }
  }
}

void Backups::tell_of_news() {
  ++news_;
  has_news_.notify();
}

void Backups::changed(const Change& change) {
  const Object& object = change.object();
  bool is_news = object.as<Secret>() != nullptr && object.meta.ns == system_namespace;
  if (const auto* target = object.as<BackupTarget>(); target != nullptr && !change.before) {
    tasks_.spawn(tend(object.meta.name, object.meta.uid));
  } else if (target != nullptr) {
    const BackupTarget& before = *change.before->as<BackupTarget>();
    is_news = !change.after || before.meta.generation != object.meta.generation ||
              before.status.requested != target->status.requested;
    if (!before.spec.is_suspended && (!change.after || target->spec.is_suspended))
      tasks_.spawn(refuse_requests(object.meta.name, {Code::conflict, "it has been suspended or deleted"}));
  } else if (const auto* volume = object.as<Volume>(); volume != nullptr && change.before) {
    const VolumeStatus& before = change.before->as<Volume>()->status;
    if (before.seen && before.node != volume->status.node) state_outdated_ = cluster_.loop().now();
    is_news = before.backup_requested != volume->status.backup_requested;
  }
  if (is_news) tell_of_news();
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
  const auto tending = std::make_shared<Tending>();
  for (std::int64_t failures = 0;;) {
    const TargetPtr target = find(name);
    if (!target || target->meta.uid != uid) co_return;
    const std::int64_t news = news_;
    const Result<> done = target->spec.is_suspended ? Result<>() : co_await do_what_is_due(target, tending);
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

Task<Backups::DueVolumes> Backups::volumes_due(const BackupTarget& target, const Tending& tending) {
  const State& state = cluster_.state();
  DueVolumes due;
  co_await visit_in_slices(state, Volume::info(), "", [&](const Object& object) {
    const Volume& volume = *object.as<Volume>();
    const BackupRecord* found = lookup(volume.status.backups, target.meta.name);
    const BackupRecord record = found == nullptr ? BackupRecord() : *found;
    // A Volume that is newer than the round waits for the next one.
    const Time round = volume.meta.created <= target.status.round ? target.status.round : Time();
    if (!volume.status.seen || volume.meta.is_being_deleted() ||
        !is_backup_due(record, round, volume.status.backup_requested, cluster_.loop().now()) ||
        !why_not_backed_up(state, volume).empty())
      return;
    // It stays due until its transfer is over. Someone who waits for the backup is told so.
    const bool is_awaited =
        record.tried < std::max(volume.status.backup_requested, std::min(round, target.status.requested));
    if (transfer_in_the_way(state, volume) != nullptr && !is_awaited) return;
    due.has_untried |= record.tried < round;
    // An agent is on its way to a server that has just begun to lead. If it does not come, its node is Lost.
    const auto* node = state.get<Node>("", volume.status.node);
    if (!tending.begun.contains(volume.meta.uid) &&
        (node == nullptr || !node->is_ready() || means_.nodes.is_connected(node->meta.name)))
      due.to_begin.push_back(std::make_shared<Volume>(volume));
  });
  co_return due;
}

Task<> Backups::back_up_in_turn(TargetPtr target, std::shared_ptr<const OpenRepository> repository, VolumePtr listed,
                                std::shared_ptr<Tending> tending) {
  {
    Semaphore::Turn of_namespace(
        tending->slots_by_namespace.try_emplace(listed->meta.ns, backups_of_one_namespace).first->second);
    co_await of_namespace.wait();
    Semaphore::Turn of_target(tending->slots);
    co_await of_target.wait();
    // Both may have changed while others were backed up.
    const TargetPtr now = find(target->meta.name);
    const auto volume = std::static_pointer_cast<const Volume>(
        cluster_.state().find(Volume::info(), listed->meta.ns, listed->meta.name));
    const bool is_wanted = now && now->meta.uid == target->meta.uid &&
                           now->meta.generation == target->meta.generation && volume && volume->status.seen;
    // The repository may be gone, or the nodes' password may have been removed from it.
    if (is_wanted && !co_await back_up_volume(means_, *repository, *target, volume))
      repositories_.forget(target->meta.name);
  }
  tending->begun.erase(listed->meta.uid);
  if (tending->begun.empty()) tell_of_news();
  co_await settle(target->meta.name, listed);
}

Task<> Backups::settle(std::string target, VolumePtr volume) {
  if (settling_.contains(qualified(target, volume->meta.uid))) co_return;
  HeldNames held(settling_);
  held.add(qualified(target, volume->meta.uid));
  co_await run_owed_command(means_, std::move(target), std::move(volume));
}

Task<> Backups::refuse_requests(std::string target, Error why) {
  co_await cluster_.until_writable();
  Transaction transaction(cluster_);
  for (const Volume* volume : cluster_.state().view<Volume>()) {
    const BackupRecord* found = lookup(volume->status.backups, target);
    if (volume->status.backup_requested <= (found == nullptr ? Time() : found->tried)) continue;
    transaction.edit(*volume, [&](Volume& next) {
      BackupRecord& record = next.status.backups[target];
      note_backup(record, transaction.now(), Failure(why), record.consistency);
    });
  }
  (void)transaction.commit();
}

Task<> Backups::back_up_state(const BackupTarget& target, const OpenRepository& repository) {
  const Time began = cluster_.loop().now();
  const Result<std::string> snapshot =
      co_await with_timeout(target.spec.timeout, save_state(cluster_, repositories_, repository));
  co_await edit_status(target, [&](Transaction& transaction, BackupTargetStatus& status) {
    note_backup(status.cluster_state, began, snapshot, Consistency::dump);
    if (!snapshot)
      record_event(transaction, target, Severity::warning, "BackupFailed",
                   "the cluster's state: " + snapshot.error().message);
  });
}

Task<> Backups::maintain(const BackupTarget& target, const OpenRepository& repository, Tending& tending) {
  const auto note = [&](const Result<>& outcome, Time BackupTargetStatus::* done,
                        std::string BackupTargetStatus::* failure, const char* reason) {
    return edit_status(target,
                       [&target, outcome, done, failure, reason](Transaction& transaction, BackupTargetStatus& status) {
                         status.*failure = outcome ? "" : outcome.error().message;
                         if (outcome) status.*done = transaction.now();
                         if (!outcome) record_event(transaction, target, Severity::warning, reason, status.*failure);
                       });
  };
  const auto put_off = [&](Duration pause) {
    tending.next_maintenance = cluster_.loop().now() + pause;
    tending.failed_as = {target.meta.generation, target.status.requested};
  };
  co_await remove_dead_locks(repository.restic);
  if (is_verification_due(target, cluster_.loop().now())) {
    const Result<> checked =
        co_await with_timeout(target.spec.timeout, verify_repository(repository.restic, target), Code::failed);
    // Another's lock says nothing of the data.
    if (!checked && checked.error().code == Code::unavailable) co_return put_off(maintenance_retry);
    co_await note(checked, &BackupTargetStatus::verified, &BackupTargetStatus::verify_failure, "VerifyFailed");
    // Pruning a damaged repository could drop what a repair would need.
    if (!checked) co_return put_off(damage_retry);
  }
  if (target.status.pruned >= target.status.round) co_return;
  const Result<> pruned =
      co_await with_timeout(target.spec.timeout, prune_repository(repository.restic, cluster_, target.spec.keep));
  co_await note(pruned, &BackupTargetStatus::pruned, &BackupTargetStatus::prune_failure, "PruneFailed");
  if (!pruned) put_off(maintenance_retry);
}

Task<Result<>> Backups::do_what_is_due(TargetPtr target, std::shared_ptr<Tending> tending) {
  const Time now = cluster_.loop().now();
  const std::string& name = target->meta.name;
  const BackupTargetStatus& status = target->status;
  const bool may_maintain =
      !has_restore_from(cluster_.state(), *target) &&
      (now >= tending->next_maintenance || tending->failed_as != std::pair(target->meta.generation, status.requested));
  CO_TRY_LET(schedule, Cron::parse(target->spec.cron, target->spec.time_zone));
  // Rounds that follow each other without a gap would never leave the repository free to be pruned.
  const Duration grace = may_maintain && status.pruned < status.round ? longest_wait_for_last_round : 0s;
  if (schedule.next_after(status.round) <= now - grace || status.round > now) {
    co_await edit_status(*target,
                         [&](Transaction& /*transaction*/, BackupTargetStatus& edited) { edited.round = now; });
    repositories_.forget(name);
    ++news_;
    co_return {};
  }
  const DueVolumes due = co_await volumes_due(*target, *tending);
  // A restore onto new hosts finds only the Volumes that the saved state knows.
  const auto is_first_try = [&](const VolumePtr& volume) { return !volume->status.backups.contains(name); };
  const bool saves_state =
      target->spec.has_cluster_state &&
      (is_backup_due(status.cluster_state, status.round, std::max(status.requested, state_outdated_), now) ||
       std::ranges::any_of(due.to_begin, is_first_try));
  const bool completes = !due.has_untried && status.completed != status.round;
  const bool maintains = may_maintain && due.to_begin.empty() && tending->begun.empty() &&
                         (status.pruned < status.round || is_verification_due(*target, now));
  if (due.to_begin.empty() && !saves_state && !completes && !maintains && status.failure.empty()) co_return {};

  if (!target->trouble().empty()) repositories_.forget(name);
  Result<OpenRepository> opened = co_await repositories_.open(name);
  if (!opened) {
    co_await refuse_requests(name, opened.error());
    co_return Failure(opened.error());
  }
  const auto repository = std::make_shared<const OpenRepository>(std::move(*opened));
  co_await edit_status(*target, [&](Transaction& /*transaction*/, BackupTargetStatus& edited) {
    if (!edited.failure.empty())
      std::tie(edited.cluster_state.failure, edited.cluster_state.failures) = std::pair("", 0);
    std::tie(edited.repository_id, edited.failure) = std::pair(repository->id, "");
  });
  // A server that died while it pruned has left a lock that shuts backups out.
  if (status.pruned < status.round && !due.to_begin.empty()) co_await remove_dead_locks(repository->restic);
  if (saves_state) co_await back_up_state(*target, *repository);
  for (const VolumePtr& volume : due.to_begin) {
    tending->begun.insert(volume->meta.uid);
    tasks_.spawn(back_up_in_turn(target, repository, volume, tending));
  }
  if (completes)
    co_await edit_status(
        *target, [&](Transaction& /*transaction*/, BackupTargetStatus& edited) { edited.completed = status.round; });
  if (maintains && !has_restore_from(cluster_.state(), *target)) co_await maintain(*target, *repository, *tending);
  co_return {};
}

}  // namespace drover
