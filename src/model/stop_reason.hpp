#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/type.hpp"

namespace drover {

/// Why a replica is stopped.
enum class StopCause : std::uint8_t {
  /// The record has words that this release does not know.
  other,

  // The replica is replaced: one for each ReplacementCause.
  update,
  node_lost,
  drain,
  placement,
  rebalance,

  // Its room is no longer wanted, or is wanted by another.
  scaled_down,
  seized,
  slice_over,
  deleted,
  workload_deleted,
  stack_stopped,
  removed_by_docker,
  /// A VolumeTransfer needs its data to be still.
  data_transfer,

  start_failed,
  failed_and_reapplied,

  // A successor is given up.
  predecessor_stays,
  predecessor_done,
  predecessor_leaves,
  standby_unused,

  /// The replica is done, and was made for a node that has been removed.
  node_gone,

  // The replica is of a Job.
  run_succeeded,
  run_failed,
  run_superseded,
  job_ended,
  job_suspended,
  log_expired,
  time_limit,
  cancelled,
  gang_broken,
  gpu_withdrawn,
};

/// A StopCause with its subject. Code branches on `cause`; the store and the API hold `text()`.
struct StopReason {
  StopCause cause;
  /// For `seized`, the workload that takes the room, as NAMESPACE/NAME if it is of another namespace. For `other`, the
  /// stored words.
  std::string detail;

  // NOLINTNEXTLINE(google-explicit-constructor): nearly every cause is a whole reason.
  StopReason(StopCause why = StopCause::other, std::string subject = {}) : cause(why), detail(std::move(subject)) {}

  /// The inverse of `text`.
  static StopReason from_text(std::string_view text);
  /// Such as "scaled down" or "seized by web".
  std::string text() const;

  bool operator==(const StopReason&) const = default;
};
DROVER_DECLARE_TYPE(StopReason);

}  // namespace drover
