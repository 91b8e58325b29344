#include "model/volume_transfer.hpp"

namespace drover {

void TransferredVolume::describe(Fields<TransferredVolume>& fields) {
  fields.add("name", &TransferredVolume::name, "Of the Volume.");
  fields.add("uid", &TransferredVolume::uid, "Of the Volume.");
  fields.add("backupTarget", &TransferredVolume::backup_target, "For a restore: where the backup is.");
  fields.add("snapshot", &TransferredVolume::snapshot, "For a restore: the backup's id.");
  fields.add("taken", &TransferredVolume::taken, "The time that a backup or a standby is from.");
  fields.add("dump", &TransferredVolume::is_dump, "The backup is for the workload's `backup.load`.");
  fields.add("live", &TransferredVolume::is_live, "The backup or the standby was copied while it was written to.");
  fields.add("position", &TransferredVolume::position, "For an image's `VOLUME`: which container it is for.");
  fields.add("generation", &TransferredVolume::generation, "Which of the node's copies is whole.");
  fields.add("aside", &TransferredVolume::aside, "The Docker volume that now has what the node had before.");
}

void VolumeTransferStatus::describe(Fields<VolumeTransferStatus>& fields) {
  fields.add("type", &VolumeTransferStatus::type, "Where the data comes from: a node, a backup or a standby.").always();
  fields.add("step", &VolumeTransferStatus::step, "How far it is. The old data is the truth until `Switching` ends.")
      .always();
  fields.add("volumes", &VolumeTransferStatus::volumes, "Those that must be on one node go together.");
  fields.add("from", &VolumeTransferStatus::from, "The node that had them.");
  fields.add("to", &VolumeTransferStatus::to, "The node that gets them.");
  fields.add("anyNode", &VolumeTransferStatus::is_node_open, "Drover chose the node, and may choose another.");
  fields.add("fullNodes", &VolumeTransferStatus::full_nodes, "Those that it chose, and whose disks had no room.");
  fields.add("noOldData", &VolumeTransferStatus::has_no_old_data, "No replica can start before it is done.");
  fields.add("byPolicy", &VolumeTransferStatus::is_by_policy, "The Volume's `standby.failover` began it.");
  fields.add("awaitedNodes", &VolumeTransferStatus::awaited_nodes,
             "On new hosts: how many nodes the cluster had. It waits a while for as many.");
  fields.add("copiedBytes", &VolumeTransferStatus::copied_bytes, "In the present pass.");
  fields.add("totalBytes", &VolumeTransferStatus::total_bytes, "Of the present pass, if that is known.");
  fields.add("message", &VolumeTransferStatus::message, "What it waits for, or what went wrong.");
  fields.add("failures", &VolumeTransferStatus::failures, "How many tries have counted against it.");
  fields.add("loadBegun", &VolumeTransferStatus::has_begun_loading, "The volume may hold a part of a dump.");
  fields.add("stopped", &VolumeTransferStatus::stopped, "When it stopped the replicas.");
  fields.add("downtime", &VolumeTransferStatus::downtime, "From then until their successors were ready.");
  fields.add("ended", &VolumeTransferStatus::ended, "It is deleted an hour after this.");
}

bool VolumeTransfer::holds_replicas_back() const {
  using enum TransferStep;
  if (status.step == waiting || status.step == copying) return status.has_no_old_data;
  return status.step == stopping || status.step == switching || status.step == reverting;
}

std::string VolumeTransfer::volume_names() const {
  Strings names;
  std::ranges::transform(status.volumes, std::back_inserter(names), &TransferredVolume::name);
  return join_some(names);
}

const Kind& VolumeTransfer::info() {
  static const Kind kind{"drover.dev",
                         "v1",
                         "VolumeTransfer",
                         "volumetransfers",
                         {"transfers", "transfer"},
                         true,
                         "A move, a restore or a failover of Volumes. Deleting it cancels it.",
                         make};
  return kind;
}

void VolumeTransfer::describe(Fields<VolumeTransfer>& fields) {
  fields.add("status", &VolumeTransfer::status, "Written by Drover.").always();
}

}  // namespace drover
