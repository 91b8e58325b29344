#include "server/repository_restore.hpp"

#include "base/encoding.hpp"
#include "base/log.hpp"
#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/storage/backup.hpp"
#include "controllers/backups/repositories.hpp"
#include "controllers/backups/tags.hpp"
#include "controllers/volumes/beginning.hpp"
#include "model/backup_target.hpp"
#include "model/config.hpp"

namespace drover {
namespace {

/// For a Cluster that only edits a backup.
class NoStore final : public Store {
 public:
  Task<Result<Snapshot>> load() override { co_return Snapshot(); }
  Task<Result<>> commit(std::int64_t /*revision*/, std::vector<Write> /*writes*/) override { co_return {}; }
};

Result<ResticSnapshot> choose_state(const std::vector<ResticSnapshot>& snapshots, const RepositoryRestore& wanted) {
  NameMap<ResticSnapshot> newest_by_cluster;
  for (const ResticSnapshot& snapshot : snapshots) {
    if (snapshot.subject == cluster_state_subject && snapshot.id.starts_with(wanted.snapshot) &&
        (wanted.at == Time() || snapshot.taken <= wanted.at))
      newest_by_cluster[snapshot.tag(backup_tags::cluster)] = snapshot;
  }
  if (newest_by_cluster.size() == 1) return newest_by_cluster.begin()->second;
  if (newest_by_cluster.empty())
    return fail(Code::not_found, "it has no {}backup of a cluster's state",
                wanted.at == Time() && wanted.snapshot.empty() ? "" : "such ");
  Strings choices;
  for (const auto& [cluster, snapshot] : newest_by_cluster)
    choices.push_back(
        fmt::format("{} of {}, for the cluster {}", snapshot.id.substr(0, 8), format_time(snapshot.taken), cluster));
  return fail(Code::bad_request,
              "several clusters, or copies of one, have written to it; choose one with --snapshot: {}",
              join(choices, "; "));
}

/// The repository may be at another address now. Gives the name of its BackupTarget.
Result<std::string> point_target_at(Transaction& transaction, const std::string& repository_id,
                                    const RepositoryRestore& wanted) {
  for (const BackupTarget* target : transaction.state().view<BackupTarget>()) {
    if (target->status.repository_id != repository_id) continue;
    transaction.edit(*target, [&](BackupTarget& next) { next.spec.repository = wanted.repository; });
    if (const auto* secret = transaction.state().get<Secret>(system_namespace, target->spec.secret)) {
      transaction.edit(*secret, [&](Secret& next) {
        // The login of one sort of repository is of no use to another.
        if (type_of_repository(target->spec.repository).value_or(RepositoryType::folder) !=
            type_of_repository(wanted.repository).value_or(RepositoryType::folder))
          next.data.clear();
        for (const auto& [key, value] : wanted.login) next.data[key] = Bytes{value};
      });
    }
    return target->meta.name;
  }
  return fail(Code::failed, "the saved state has no BackupTarget for this repository");
}

void leave_without_backup(Transaction& transaction, const Volume& volume) {
  // One that was never made holds nothing, and can be made anywhere.
  if (!volume.status.seen && volume.status.host_paths.empty()) {
    if (!volume.status.identity_slot.empty()) return transaction.erase(volume);
    transaction.edit(
        volume, [](Volume& next) { std::tie(next.status.node, next.status.is_provisional) = std::pair("", false); });
    return;
  }
  const std::string words = fmt::format(
      "it has no backup of its own, so its replicas wait; see drover volume backups, or to start without the data: "
      "drover volume rebind {} --node NODE --empty "
      "-n {}",
      volume.meta.name, volume.meta.ns);
  log::warning("{} in {}: {}", volume.title(), volume.meta.ns, words);
  record_event(transaction, volume, Severity::warning, "NotRestored", words);
}

Result<> plan_new_hosts(Transaction& transaction, const NameMap<FoundBackup>& backups) {
  const State& state = transaction.state();
  std::int64_t nodes = 0;
  for (const ObjectPtr& node : state.list(Node::info())) {
    if (node->as<Node>()->takes_replicas()) ++nodes;
    TRY(delete_object(transaction, *node, {.force = true}));
  }
  for (const Kind* kind : {&VolumeTransfer::info(), &StaleCopies::info()}) {
    for (const ObjectPtr& object : state.list(*kind)) transaction.erase(*object);
  }
  for (const Volume* volume : state.view<Volume>()) {
    if (volume->meta.is_being_deleted()) {
      transaction.erase(*volume);
    } else {
      transaction.edit(*volume, [](Volume& next) { next.status.standby.reset(); });
    }
  }
  std::set<const Volume*> done;
  for (const Volume* volume : state.view<Volume>()) {
    if (done.contains(volume)) continue;
    NameMap<FoundBackup> of_group;
    for (const Volume* member : DataGroup::of(state, *volume).volumes) {
      if (!done.insert(member).second) continue;
      const FoundBackup* backup = lookup(backups, backup_subject_of(member->meta.ns, member->meta.name));
      // An earlier Volume of its name, or a backup from before it opted out, is no data to start on unasked.
      if (backup != nullptr && backup->snapshot.tag(backup_tags::volume_uid) == member->meta.uid &&
          why_not_backed_up(state, *member).empty()) {
        of_group[member->meta.name] = *backup;
      } else {
        leave_without_backup(transaction, *member);
      }
    }
    if (!of_group.empty())
      plan_restore_on_new_host(transaction, volume->meta.ns, of_group, std::max<std::int64_t>(nodes, 1));
  }
  return {};
}

/// The newest backup of each Volume up to `latest`, by its subject.
NameMap<FoundBackup> backups_of_volumes(const Cluster& cluster, const std::vector<ResticSnapshot>& snapshots,
                                        const std::string& target, Time latest) {
  NameMap<FoundBackup> backups;
  for (const ResticSnapshot& snapshot : snapshots) {
    if (snapshot.taken <= latest && cluster.identity().has_in_past(snapshot.tag(backup_tags::cluster), snapshot.taken))
      backups[snapshot.subject] = {target, snapshot};
  }
  return backups;
}

/// Up to when the backups of Volumes go with the chosen state. A round saves the state first.
Time latest_time_for(const ResticSnapshot& state, const std::vector<ResticSnapshot>& snapshots,
                     const RepositoryRestore& wanted) {
  if (wanted.snapshot.empty()) return wanted.at == Time() ? Time::max() : wanted.at;
  const auto next = std::ranges::find_if(snapshots, [&](const ResticSnapshot& other) {
    return other.subject == cluster_state_subject && other.taken > state.taken &&
           other.tag(backup_tags::cluster) == state.tag(backup_tags::cluster);
  });
  return next == snapshots.end() ? Time::max() : next->taken;
}

/// Keeps the backups of the new hosts apart from those of the old, so that neither prunes or restores the other's.
Task<Result<>> begin_lineage(Cluster& cluster) {
  Identity identity = cluster.identity();
  identity.ancestors[identity.lineage()] = cluster.loop().now();
  identity.own_lineage = fmt::format("{}-{}", identity.id, to_hex(secure_bytes(4)));
  return cluster.change_identity(std::move(identity));
}

}  // namespace

Task<Result<std::string>> state_from_repository(RepositoryRestore wanted) {
  const Restic restic(wanted.repository, wanted.login, "");
  CO_TRY_LET(id, co_await restic.id());
  CO_TRY_LET(snapshots, co_await restic.snapshots({}));
  CO_TRY_LET(chosen, choose_state(snapshots, wanted));
  CO_TRY_LET(sealed, co_await restic.run({"dump", "--quiet", "--no-lock", chosen.id, cluster_state_file}));
  CO_TRY_LET(text, RepositoryKeys::of(wanted.login[restic_login::password], id).unseal_state(sealed));
  log::info("the cluster's state is from {}", format_time(chosen.taken));

  NoStore store;
  Cluster cluster(co_await CurrentLoop(), store, secure_bytes(cluster_key_size), Random::from_system());
  CO_TRY(co_await cluster.open([&] { return read_backup(text, cluster); }));
  {
    Transaction transaction(cluster);
    CO_TRY_LET(target, point_target_at(transaction, id, wanted));
    const Time latest = latest_time_for(chosen, snapshots, wanted);
    if (wanted.is_on_new_hosts)
      CO_TRY(plan_new_hosts(transaction, backups_of_volumes(cluster, snapshots, target, latest)));
    CO_TRY(transaction.commit());
  }
  if (wanted.is_on_new_hosts) CO_TRY(co_await begin_lineage(cluster));
  CO_TRY_LET(edited, co_await open_backup(cluster));
  co_return co_await read_to_end(*edited, std::numeric_limits<std::uint32_t>::max());
}

}  // namespace drover
