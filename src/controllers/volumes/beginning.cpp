#include "controllers/volumes/beginning.hpp"

#include "base/encoding.hpp"
#include "cluster/access/footprint.hpp"
#include "cluster/volumes/rebinding.hpp"
#include "controllers/backups/tags.hpp"
#include "controllers/volumes/destinations.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

Result<> check_free(const State& state, const std::vector<const Volume*>& volumes) {
  for (const Volume* volume : volumes) {
    if (volume->meta.is_being_deleted()) return fail(Code::conflict, "{} is being destroyed", volume->title());
    TRY(check_not_in_transfer(state, *volume));
  }
  return {};
}

/// The node is lost, and nobody has said that it is off.
Result<> check_cannot_be_writing(const State& state, const DataGroup& group) {
  const auto* node = state.get<Node>("", group.node);
  if (node == nullptr || node->is_ready() || node->spec.availability == Availability::fenced) return {};
  return fail(Code::conflict,
              "{0} is {1}, and may still be writing to the volume; if it is dead, first run: drover node fence {0}",
              group.node, name_of(node->status.phase));
}

const VolumeTransfer& create_transfer(Transaction& transaction, const std::string& ns, VolumeTransferStatus status) {
  VolumeTransfer transfer;
  transfer.meta.ns = ns;
  do {
    transfer.meta.name = fmt::format("{}-{}-{}", lowercase(name_of(status.type)),
                                     short_name_from(status.volumes.front().name), transaction.random().name_suffix());
  } while (transaction.state().get<VolumeTransfer>(ns, transfer.meta.name) != nullptr);
  transfer.status = std::move(status);
  return transaction.create(std::move(transfer));
}

Result<TransferPtr> commit_transfer(Transaction& transaction, const std::string& ns, VolumeTransferStatus status,
                                    bool is_dry_run = false) {
  TransferPtr made = std::make_shared<VolumeTransfer>(create_transfer(transaction, ns, std::move(status)));
  if (!is_dry_run) TRY(transaction.commit());
  return made;
}

Result<std::string> checked_or_chosen(Cluster& cluster, const DataGroup& group, std::string node) {
  if (node.empty()) return choose_node_for(cluster, group);
  if (const std::optional<std::string> objection = objection_to_node(cluster, group, node))
    return fail(Code::conflict, "{}", *objection);
  return node;
}

TransferredVolume restored_volume(const Volume& volume, const FoundBackup& backup) {
  return {.name = volume.meta.name,
          .uid = volume.meta.uid,
          .backup_target = backup.target,
          .snapshot = backup.snapshot.id,
          .taken = backup.snapshot.taken,
          .is_dump = backup.snapshot.tag(backup_tags::consistency) == name_of(Consistency::dump),
          .is_live = backup.snapshot.tag(backup_tags::consistency) == name_of(Consistency::live),
          .position = backup.snapshot.tag(backup_tags::position),
          .generation = backup.snapshot.id};
}

bool has_loader(const State& state, const Volume& volume) {
  return std::ranges::any_of(workloads_using(state, volume), [&](const Workload* workload) {
    const BackupPolicy* policy = backup_commands_for(*workload, volume);
    return policy != nullptr && !policy->load.empty();
  });
}

/// A Volume that was deleted gets back the replica that it belonged to.
Volume volume_to_restore_into(const std::string& ns, const std::string& name, const ResticSnapshot& snapshot) {
  Volume volume;
  volume.meta = {name, ns};
  if (snapshot.subject != backup_subject_of(ns, name)) return volume;
  volume.status.identity_slot = snapshot.tag(backup_tags::identity_slot);
  volume.status.workload = snapshot.tag(backup_tags::workload);
  volume.status.image_path = from_base64(snapshot.tag(backup_tags::image_path)).value_or("");
  return volume;
}

Result<std::string> node_for_restore(Cluster& cluster, const DataGroup& group, const NameMap<FoundBackup>& backups,
                                     std::string node) {
  const State& state = cluster.state();
  TRY(check_cannot_be_writing(state, group));
  const auto* own = state.get<Node>("", group.node);
  const bool can_stay = own != nullptr && own->is_ready();
  if (can_stay && (node.empty() || node == group.node)) {
    for (const Replica* replica : group.replicas) {
      if (!replica->is_idle() && (replica->spec.manual || replica->owner() == nullptr))
        return fail(Code::conflict, "{} uses the volume, and nothing would start it again; stop it first",
                    replica->title());
    }
    return group.node;
  }
  for (const Volume* volume : can_stay ? group.volumes : std::vector<const Volume*>()) {
    if (!backups.contains(volume->meta.name))
      return fail(Code::conflict, "{} must be on the same node; move them first, with drover volume move",
                  volume->title());
  }
  if (const std::optional<std::string> tie = can_stay ? group.tie_to_node() : std::nullopt)
    return fail(Code::conflict, "{}", *tie);
  return checked_or_chosen(cluster, group, std::move(node));
}

}  // namespace

std::vector<TransferredVolume> transferred_volumes_of(const DataGroup& group) {
  std::vector<TransferredVolume> volumes;
  std::ranges::transform(group.volumes, std::back_inserter(volumes),
                         [](const Volume* volume) { return TransferredVolume{volume->meta.name, volume->meta.uid}; });
  return volumes;
}

std::string copy_name_for(const Identity& cluster, std::string_view owner) {
  return fmt::format("{}{}-{}", copy_volume_prefix, short_hash(cluster.id, 8),
                     owner.empty() ? "" : short_hash(owner, 16));
}

std::string copy_name_for(const Identity& cluster, const VolumeTransfer& transfer, const TransferredVolume& volume) {
  return copy_name_for(cluster,
                       transfer.status.type == TransferType::failover ? volume.uid : transfer.meta.uid + volume.uid);
}

Result<TransferPtr> begin_move(Cluster& cluster, const Volume& volume, const std::string& node, bool is_dry_run) {
  const State& state = cluster.state();
  if (volume.status.node.empty()) return fail(Code::conflict, "{} is on no node yet", volume.title());
  if (volume.status.node == node) return fail(Code::already_exists, "{} is on {} already", volume.title(), node);
  const DataGroup group = DataGroup::of(state, volume);
  TRY(check_free(state, group.volumes));
  if (const std::optional<std::string> tie = group.tie_to_node()) return fail(Code::conflict, "{}", *tie);
  if (const auto* from = state.get<Node>("", group.node); from == nullptr || !from->is_ready())
    return fail(Code::conflict,
                "{} is on {}, which is {}; if that is dead, use drover volume failover or drover volume restore",
                volume.title(), group.node, from == nullptr ? "removed" : name_of(from->status.phase));
  TRY_LET(to, checked_or_chosen(cluster, group, node));
  Transaction transaction(cluster);
  return commit_transfer(
      transaction, volume.meta.ns,
      {.volumes = transferred_volumes_of(group), .from = group.node, .to = to, .is_node_open = node.empty()},
      is_dry_run);
}

Result<TransferPtr> begin_failover(Cluster& cluster, const Volume& volume, Decider decider) {
  const State& state = cluster.state();
  const DataGroup group = DataGroup::of(state, volume);
  TRY(check_free(state, group.volumes));
  VolumeTransferStatus status{.type = TransferType::failover,
                              .step = TransferStep::stopping,
                              .from = group.node,
                              .to = volume.status.standby.or_default().node,
                              .is_by_policy = decider == Decider::policy};
  for (const Volume* member : group.volumes) {
    const StandbyStatus& standby = member->status.standby.or_default();
    const bool has_data = member->status.seen || member == &volume;
    if (has_data && (standby.node.empty() || standby.node != status.to))
      return fail(Code::conflict, "{} has no standby copy{}", member->title(),
                  member == &volume ? "" : " on " + status.to);
    status.volumes.push_back({.name = member->meta.name,
                              .uid = member->meta.uid,
                              .taken = standby.taken,
                              .is_live = has_data && standby.consistency == Consistency::live,
                              .generation = standby.generation});
  }
  if (const auto* from = state.get<Node>("", group.node);
      from != nullptr && from->is_ready() && !is_missing_from_its_node(state, volume))
    return fail(Code::conflict, "{0} is Ready, so nothing need be lost; run: drover volume move {1} --to {2} -n {3}",
                group.node, volume.meta.name, status.to, volume.meta.ns);
  TRY(check_cannot_be_writing(state, group));
  const auto* to = state.get<Node>("", status.to);
  if (to == nullptr || to->spec.availability == Availability::fenced)
    return fail(Code::conflict, "the standby copy was on {}, which is gone too", status.to);
  Transaction transaction(cluster);
  return commit_transfer(transaction, volume.meta.ns, std::move(status));
}

Result<TransferPtr> begin_restore(Cluster& cluster, const Caller& caller, const std::string& ns,
                                  const NameMap<FoundBackup>& backups, std::string node) {
  const State& state = cluster.state();
  const auto& [first_name, first_backup] = *backups.begin();
  const Volume unmade = volume_to_restore_into(ns, first_name, first_backup.snapshot);
  const auto* first = state.get<Volume>(ns, first_name);
  const DataGroup group = DataGroup::of(state, first != nullptr ? *first : unmade);
  TRY(check_free(state, group.volumes));
  if (first != nullptr && !first->is_on_one_disk())
    return fail(Code::conflict, "the data of {} is not Drover's to replace; restore it under another name, with --as",
                first->title());
  if (node.empty() && first != nullptr && group.node.empty()) node = first->spec.node;
  TRY_LET(to, node_for_restore(cluster, group, backups, node));

  const auto* from = state.get<Node>("", group.node);
  VolumeTransferStatus status{.type = TransferType::restore,
                              .from = group.node,
                              .to = to,
                              .is_node_open = node.empty() && to != group.node,
                              .has_no_old_data = from == nullptr || !from->is_ready()};
  if (first != nullptr && first->status.seen && !status.has_no_old_data &&
      restored_volume(*first, first_backup).is_dump && !has_loader(state, *first))
    return fail(Code::conflict, "that backup is a dump, and no workload of {} has a backup.load to read it",
                first->title());
  Transaction transaction(cluster);
  for (const auto& [name, backup] : backups) {
    const auto* volume = state.get<Volume>(ns, name);
    if (volume == nullptr) volume = &transaction.create(volume_to_restore_into(ns, name, backup.snapshot));
    // If the restore fails, no replica may take the Volume for a new one and start on it empty.
    if (volume->status.node.empty())
      volume = &transaction.edit(
          *volume, [&](Volume& next) { std::tie(next.status.node, next.status.seen) = std::pair(to, true); });
    status.volumes.push_back(restored_volume(*volume, backup));
  }
  TRY(check_footprint(transaction, caller));
  return commit_transfer(transaction, ns, std::move(status));
}

void plan_restore_on_new_host(Transaction& transaction, const std::string& ns, const NameMap<FoundBackup>& backups,
                              std::int64_t awaited_nodes) {
  VolumeTransferStatus status{.type = TransferType::restore,
                              .step = TransferStep::waiting,
                              .is_node_open = true,
                              .has_no_old_data = true,
                              .awaited_nodes = awaited_nodes};
  for (const auto& [name, backup] : backups) {
    const Volume& volume = *transaction.state().get<Volume>(ns, name);
    status.from = volume.status.node;
    status.volumes.push_back(restored_volume(volume, backup));
  }
  create_transfer(transaction, ns, std::move(status));
}

}  // namespace drover
