#pragma once

#include "model/object.hpp"

namespace drover {

enum class TransferType : std::uint8_t { move, restore, failover };
constexpr std::array<std::string_view, 3> names_of(TransferType /*unused*/) { return {"Move", "Restore", "Failover"}; }

/// In order. A transfer leaves out those that it has no use for.
enum class TransferStep : std::uint8_t {
  /// No node is chosen yet.
  waiting,
  /// The node builds its copy, and the workload runs on the old data.
  copying,
  /// The replicas exit, and a move copies what they have changed.
  stopping,
  /// The node makes its copy the Docker volume. The step ends with the commit that binds the Volume to it.
  switching,
  /// A replica runs, out of traffic, and reads a dump.
  loading,
  /// A load was given up, and the old data is put back.
  reverting,
  /// The replicas come up, and a move removes the old copy.
  finishing,
  succeeded,
  failed,
};
constexpr std::array<std::string_view, 9> names_of(TransferStep /*unused*/) {
  return {"Waiting", "Copying", "Stopping", "Switching", "Loading", "Reverting", "Finishing", "Succeeded", "Failed"};
}

/// One Volume of a transfer.
struct TransferredVolume {
  std::string name;
  std::string uid;
  std::string backup_target;
  std::string snapshot;
  Time taken;
  bool is_dump = false;
  bool is_live = false;
  /// The value of `labels::position` that the Docker volume had.
  std::string position;
  std::string generation;
  std::string aside;

  static void describe(Fields<TransferredVolume>& fields);
};

struct VolumeTransferStatus {
  TransferType type = TransferType::move;
  TransferStep step = TransferStep::copying;
  std::vector<TransferredVolume> volumes;
  std::string from;
  std::string to;
  bool is_node_open = false;
  Strings full_nodes;
  bool has_no_old_data = false;
  bool is_by_policy = false;
  std::int64_t awaited_nodes = 0;
  std::int64_t copied_bytes = 0;
  std::int64_t total_bytes = 0;
  std::string message;
  std::int64_t failures = 0;
  bool has_begun_loading = false;
  Time stopped;
  Duration downtime = 0s;
  Time ended;

  static void describe(Fields<VolumeTransferStatus>& fields);
};

struct VolumeTransfer : Resource<VolumeTransfer> {
  VolumeTransferStatus status;

  bool has_ended() const { return status.step >= TransferStep::succeeded; }
  /// Whether no replica that uses its Volumes may be placed now.
  bool holds_replicas_back() const;
  /// "data", or "data, wal".
  std::string volume_names() const;
  /// "moved" or "restored", for messages.
  std::string_view verb() const { return status.type == TransferType::move ? "moved" : "restored"; }

  static const Kind& info();
  static void describe(Fields<VolumeTransfer>& fields);
};

}  // namespace drover
