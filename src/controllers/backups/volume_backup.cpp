#include "controllers/backups/volume_backup.hpp"

#include "base/encoding.hpp"
#include "base/held_names.hpp"
#include "cluster/events.hpp"
#include "controllers/backups/tags.hpp"
#include "dispatcher/data_tasks.hpp"
#include "model/config.hpp"
#include "state/data_group.hpp"
#include "state/indexes/transfers.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

/// Where a workload's backup commands run.
struct Commander {
  BackupPolicy policy;
  std::string uid;
  std::string container;
};

/// Nothing if no workload with commands for the Volume has a replica on it.
Result<std::optional<Commander>> commander_of(const State& state, const Volume& volume, bool must_be_ready) {
  const Replica* unready = nullptr;
  for (const Replica* replica : writers_of(state, volume)) {
    const Workload* owner = state.owner_of(*replica);
    const BackupPolicy* policy = owner == nullptr ? nullptr : backup_commands_for(*owner, volume);
    if (policy == nullptr || !policy->has_commands()) continue;
    const auto is_backed_up = [&](const Volume* other) { return why_not_backed_up(state, *other).empty(); };
    if (!policy->dump.empty() && policy->volume.empty() &&
        std::ranges::count_if(volumes_of(state, *replica), is_backed_up) > 1)
      return fail(Code::invalid, "{} has several Volumes; say in backup.volume which one its dump stands for",
                  owner->title());
    if (must_be_ready && !replica->is_ready()) {
      unready = replica;
      continue;
    }
    const std::string& first = owner->spec.replica_template.containers.front().name;
    return Commander{*policy, replica->meta.uid, policy->container.empty() ? first : policy->container};
  }
  if (unready != nullptr)
    return fail(Code::unavailable, "{} is not ready to run its backup commands", unready->title());
  return std::nullopt;
}

class VolumeBackup {
 public:
  VolumeBackup(BackupMeans& means, std::string target, std::shared_ptr<const Volume> volume)
      : means_(means), cluster_(means.cluster), target_(std::move(target)), volume_(std::move(volume)) {}

  Task<bool> run(const OpenRepository& repository, Duration timeout) {
    HeldNames held(means_.replicas_in_backup);
    co_await hold_replica(held);
    const Time began = cluster_.loop().now();
    Result<std::string> snapshot = co_await with_timeout(timeout, take(repository));
    if (const Result<> ended = co_await run_after(); !ended && snapshot) snapshot = Failure(ended.error());
    if (!snapshot && snapshot.error().code == Code::expired) co_return true;
    (void)co_await edit_record([&](Transaction& transaction, BackupRecord& record) {
      note_backup(record, began, snapshot, consistency_);
      if (!snapshot)
        record_event(transaction, *volume_, Severity::warning, "BackupFailed",
                     fmt::format("to {}: {}", target_, record.failure));
    });
    co_return snapshot.has_value();
  }

  bool owes_after() const {
    const BackupRecord* record = latest() == nullptr ? nullptr : lookup(latest()->status.backups, target_);
    return record != nullptr && record->owes_after;
  }

  Task<> try_owed_command() {
    HeldNames held(means_.replicas_in_backup);
    co_await hold_replica(held);
    (void)co_await run_after();
  }

 private:
  Task<> hold_replica(HeldNames& held) {
    const std::optional<Commander> commander = commander_of(cluster_.state(), *volume_, false).value_or(std::nullopt);
    if (!commander) co_return;
    while (means_.replicas_in_backup.contains(commander->uid)) co_await sleep(200ms);
    held.add(commander->uid);
  }

  const Volume* latest() const {
    const auto* found = cluster_.state().get<Volume>(volume_->meta.ns, volume_->meta.name);
    return found != nullptr && found->meta.uid == volume_->meta.uid ? found : nullptr;
  }

  Task<Result<>> edit_record(std::function<void(Transaction&, BackupRecord&)> edit) {
    co_await cluster_.until_writable();
    if (latest() == nullptr) co_return fail(Code::expired, "the Volume has been deleted");
    Transaction transaction(cluster_);
    const Volume& volume = *latest();
    NameMap<BackupRecord> records = volume.status.backups;
    edit(transaction, records[target_]);
    transaction.edit(volume, [&](Volume& next) { next.status.backups = records; });
    co_return transaction.commit();
  }

  Task<Result<>> run_command(const Commander& commander, Strings command, std::string_view field) {
    if (command.empty()) co_return {};
    const wire::DataTask task{.action = wire::DataAction::run,
                              .uid = commander.uid,
                              .container = commander.container,
                              .command = std::move(command)};
    const Result<wire::DataOutcome> ran =
        co_await with_timeout(commander.policy.timeout, run_on_node(means_.nodes, volume_->status.node, task));
    co_return ran ? Result<>() : while_doing(field, ran.error());
  }

  Task<Result<>> run_after() {
    if (!owes_after()) co_return {};
    CO_TRY_LET(commander, commander_of(cluster_.state(), *latest(), false));
    Result<> ran;
    if (commander) ran = co_await run_command(*commander, commander->policy.after, "backup.after");
    if (ran || ran.error().code != Code::unavailable)
      CO_TRY(
          co_await edit_record([](Transaction& /*transaction*/, BackupRecord& edited) { edited.owes_after = false; }));
    co_return ran;
  }

  bool is_in_use() const {
    const auto* node = cluster_.state().get<Node>("", volume_->status.node);
    const std::string* stranger =
        node == nullptr ? nullptr : lookup(node->status.volumes, volume_->on_engine().engine_name);
    return !writers_of(cluster_.state(), *volume_).empty() || (stranger != nullptr && !stranger->empty());
  }

  /// Until the data is no longer what the snapshot's tags would say.
  Task<> until_overtaken() const {
    while (latest() != nullptr && latest()->status.node == volume_->status.node &&
           (consistency_ != Consistency::at_rest || !is_in_use()) &&
           transfer_in_the_way(cluster_.state(), *volume_) == nullptr)
      co_await cluster_.history().wait_for(1s);
  }

  Strings tags() const {
    const auto* ns = cluster_.state().get<Namespace>("", volume_->meta.ns);
    const VolumeStatus& status = volume_->status;
    Strings all;
    for (const auto& [key, value] : std::vector<std::pair<std::string_view, std::string>>{
             {backup_tags::cluster, cluster_.identity().lineage()},
             {backup_tags::volume_uid, volume_->meta.uid},
             {backup_tags::namespace_uid, ns == nullptr ? "" : ns->meta.uid},
             {backup_tags::consistency, std::string(name_of(consistency_))},
             {backup_tags::identity_slot, status.identity_slot},
             {backup_tags::workload, status.workload},
             {backup_tags::image_path, to_base64(status.image_path)}}) {
      if (!value.empty()) all.push_back(backup_tags::of(key, value));
    }
    return all;
  }

  Task<Result<std::string>> take(const OpenRepository& repository) {
    // What an earlier try, perhaps of another server, has left owing.
    CO_TRY(co_await run_after());
    if (const VolumeTransfer* transfer = transfer_in_the_way(cluster_.state(), *volume_))
      co_return fail(Code::conflict, "it is being {}", transfer->verb());
    CO_TRY_LET(commander, commander_of(cluster_.state(), *volume_, true));
    consistency_ = is_in_use() ? Consistency::live : Consistency::at_rest;
    wire::DataTask task{.action = wire::DataAction::back_up,
                        .volume = volume_->on_engine(),
                        .subject = backup_subject_of(volume_->meta.ns, volume_->meta.name)};
    if (commander) {
      const BackupPolicy& policy = commander->policy;
      if (!policy.before.empty()) consistency_ = Consistency::hooked;
      if (!policy.dump.empty()) consistency_ = Consistency::dump;
      std::tie(task.uid, task.container, task.command) = std::tie(commander->uid, commander->container, policy.dump);
      if (!policy.after.empty()) {
        CO_TRY(
            co_await edit_record([](Transaction& /*transaction*/, BackupRecord& record) { record.owes_after = true; }));
        CO_TRY(co_await cluster_.durable());
      }
      CO_TRY(co_await run_command(*commander, policy.before, "backup.before"));
    }
    task.tags = tags();
    repository.lend_to(task);
    CO_TRY_LET(outcome, co_await unless(until_overtaken(), {Code::expired, "it was overtaken"},
                                        run_on_node(means_.nodes, volume_->status.node, std::move(task))));
    co_return outcome.snapshot;
  }

  BackupMeans& means_;
  Cluster& cluster_;
  std::string target_;
  std::shared_ptr<const Volume> volume_;
  Consistency consistency_ = Consistency::live;
};

}  // namespace

void note_backup(BackupRecord& record, Time began, const Result<std::string>& snapshot, Consistency consistency) {
  record.tried = began;
  record.failure = snapshot ? "" : snapshot.error().message;
  record.failures = snapshot ? 0 : record.failures + 1;
  if (snapshot) std::tie(record.taken, record.snapshot, record.consistency) = std::tie(began, *snapshot, consistency);
}

const VolumeTransfer* transfer_in_the_way(const State& state, const Volume& volume) {
  const VolumeTransfer* transfer = state.index<TransferIndex>().of(volume.meta.ns, volume.meta.name);
  return transfer != nullptr && (transfer->holds_replicas_back() || transfer->status.step == TransferStep::loading)
             ? transfer
             : nullptr;
}

Task<bool> back_up_volume(BackupMeans& means, const OpenRepository& repository, const BackupTarget& target,
                          std::shared_ptr<const Volume> volume) {
  VolumeBackup backup(means, target.meta.name, std::move(volume));
  co_return co_await backup.run(repository, target.spec.timeout);
}

Task<> run_owed_command(BackupMeans& means, std::string target, std::shared_ptr<const Volume> volume) {
  VolumeBackup backup(means, std::move(target), std::move(volume));
  for (std::int64_t tries = 0; backup.owes_after(); ++tries) {
    co_await sleep(back_off(500ms, tries, 10s));
    co_await backup.try_owed_command();
  }
}

}  // namespace drover
