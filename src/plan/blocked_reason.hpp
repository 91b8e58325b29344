#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/replica.hpp"
#include "plan/remedy.hpp"

namespace drover {

enum class BlockedCause : std::uint8_t {
  // The scheduler refuses a request.
  no_room,
  reserved,
  quota,
  data,
  missing_input,
  at_most,
  // A reconciler holds back.
  floor,
  node_lost,
  no_node,
  name_taken,
  in_order,
  choosing,
  seizing,
  stopping,
  depends_on,
  stack_stopped,
  never_moved,
  // Of a rollout.
  update,
  paused,
  waiting,
  rollout_failed,
  // Of a Job.
  job_on_draining_node,
  suspended,
  ended,
  // Of `rebalance`.
  busy,
  kept,
  // A replica is in trouble on its node. These are named as its own `status.reason` is.
  replica_failed,
  pulling,
  pull_failed,
  start_failed,
  stop_failed,
  initializing,
  restarting,
  crash_loop,
  not_ready,
  node_not_ready,
  removed,
  exited,
};
constexpr std::array<std::string_view, 38> names_of(BlockedCause /*unused*/) {
  return {"NoRoom",       "Reserved",    "Quota",      "Data",         "MissingInput", "AtMost",    "Floor",
          "NodeLost",     "NoNode",      "NameTaken",  "InOrder",      "Choosing",     "Seizing",   "Stopping",
          "DependsOn",    "Stopped",     "Manual",     "Update",       "Paused",       "Waiting",   "RolloutFailed",
          "Job",          "Suspended",   "Ended",      "Busy",         "Kept",         "Failed",    "Pulling",
          "PullFailed",   "StartFailed", "StopFailed", "Initializing", "Restarting",   "CrashLoop", "NotReady",
          "NodeNotReady", "Removed",     "Exited"};
}

/// The cause that stands for the trouble which a node reports of a replica.
BlockedCause cause_of_trouble(const ReplicaStatus& status);

/// Why a workload is not yet as its spec says.
struct BlockedReason {
  BlockedCause cause = BlockedCause::no_room;
  std::string message;
  /// False if the cause is known to pass by itself.
  bool stalls = true;
  /// What would help, the nearest first.
  std::vector<Remedy> remedies;
  /// The remedies for one reader, and their words as one sentence. Only the API fills these in.
  std::vector<Help> help;
  std::string advice;

  static void describe(Fields<BlockedReason>& fields);
};

}  // namespace drover
