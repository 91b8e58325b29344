#pragma once

#include "plan/plan.hpp"

namespace drover {

struct Headroom {
  std::int64_t replicas = std::numeric_limits<std::int64_t>::max();
  /// What stops the one after those.
  BlockedReason limit;

  static Headroom lesser(Headroom one, Headroom other) {
    return other.replicas < one.replicas ? std::move(other) : std::move(one);
  }
};

/// Whether other work's ending could end the wait: for a node, for the Quota, or behind a reservation.
inline bool is_lack_of_room(const BlockedReason& reason) {
  return reason.cause == BlockedCause::no_room || reason.cause == BlockedCause::reserved ||
         reason.cause == BlockedCause::quota;
}

/// How many more replicas of the revision its namespace's Quota allows, once `spent` is used too.
Headroom quota_headroom(const State& state, const RevisionView& revision, const Resources& spent);

/// How many more replicas of the revision may be made, placed or not, by the room that a project has in the store.
Headroom store_headroom(const State& state, const RevisionView& revision);

}  // namespace drover
