#pragma once

#include "model/object.hpp"

namespace drover {

// The fields of Volumes and Workloads that say how their data is backed up and kept on standby.

/// What moment a copy of a volume shows.
enum class Consistency : std::uint8_t {
  /// None: files were read while containers wrote to them. A database may not open from such a copy.
  live,
  /// Nothing had the volume mounted.
  at_rest,
  /// Its containers were frozen, so the copy is what a power cut would have left.
  paused,
  /// The workload's own commands ran before and after.
  hooked,
  /// It is the output of the workload's own command.
  dump,
};
constexpr std::array<std::string_view, 5> names_of(Consistency /*unused*/) {
  return {"live", "atRest", "paused", "hooked", "dump"};
}

/// How a workload's Volumes are backed up.
struct BackupPolicy {
  bool is_enabled = true;
  std::string container;
  std::string volume;
  Strings before;
  Strings after;
  Strings dump;
  Strings load;
  Duration timeout = 10min;

  bool has_commands() const { return !before.empty() || !after.empty() || !dump.empty(); }
  static void describe(Fields<BackupPolicy>& fields);
};

/// The backups of one Volume, or of the cluster's state, in one BackupTarget.
struct BackupRecord {
  Time taken;
  std::string snapshot;
  Consistency consistency = Consistency::live;
  Time tried;
  std::string failure;
  std::int64_t failures = 0;
  bool owes_after = false;

  static void describe(Fields<BackupRecord>& fields);
};

enum class Failover : std::uint8_t { on_fence, manual };
constexpr std::array<std::string_view, 2> names_of(Failover /*unused*/) { return {"onFence", "manual"}; }

struct StandbyPolicy {
  Duration every = 5min;
  std::string node;
  Duration longest_pause = 10s;
  Failover failover = Failover::on_fence;
  Duration oldest = 0s;

  static void describe(Fields<StandbyPolicy>& fields);
};

struct StandbyStatus {
  std::string node;
  Time taken;
  Consistency consistency = Consistency::live;
  std::string generation;
  std::string failure;

  static void describe(Fields<StandbyStatus>& fields);
};

}  // namespace drover
