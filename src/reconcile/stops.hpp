#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// Whether the replica's node has been silent for so long that its owner no longer waits for it.
bool is_given_up(const Planning& planning, const Replica& replica);
/// Moves each stopping replica along: to the next step when one is over, and out when it has exited.
void advance_stops(Planning& planning);
/// For a workload that is being deleted, or whose Stack is stopped.
void stop_everything(Planning& planning);

}  // namespace drover
