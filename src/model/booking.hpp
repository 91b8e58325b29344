#pragma once

#include "model/object.hpp"

namespace drover {

/// The reservation of a Job at the head of the queue: room that is still in use, and that later Jobs may take only
/// where they cannot delay it. A replica's `Reservation` is for room whose users are already stopping.
struct Booking {
  /// A node for each replica, and more once these have been slow to empty. With none, the Job holds only its share of
  /// its own namespace's Quota.
  Strings nodes;
  /// Of two Jobs with the same priority, the earlier reservation comes first.
  Time since;
  /// The Job is not expected to start before this, so whatever has ended by then cannot delay it.
  Time backfill_until;
  /// When a node was last added.
  Time widened;

  static void describe(Fields<Booking>& fields);
};

}  // namespace drover
