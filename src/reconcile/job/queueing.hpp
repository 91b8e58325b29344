#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// Requests nodes for a Job's waiting replicas. A Job that gets any gives up its reservation.
void place_runs(Planning& planning);

/// Records whether a running Job still has a place in the queue, and the reservation that it holds there.
void note_place_in_queue(Planning& planning);

}  // namespace drover
