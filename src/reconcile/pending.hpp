#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// How a service's rollout and its `per` bear on the replicas that wait for a node.
struct PendingRules {
  /// No replica of the current revision is placed.
  bool holds_back_new = false;
  /// An outdated replica that finds no free room is given the new revision next, so it must seize nothing.
  bool renews_outdated = false;
  /// Under `per: oneNode`, the node that they are all to be on. Empty if there is none.
  std::optional<std::string_view> home;
};

/// Requests nodes for the replicas that have none, like ones together, and says why the rest wait.
void place_pending(Planning& planning);
void place_pending_under(Planning& planning, const PendingRules& rules);

/// Gives up to `most` waiting replicas the present template, which costs nothing since they have not started.
void renew_pending(Planning& planning, std::int64_t most);

/// Lets each replica with a reservation start once those that it waits for have exited, or sends it to look elsewhere.
void settle_reservations(Planning& planning);

}  // namespace drover
