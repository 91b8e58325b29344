#pragma once

#include "reconcile/planning.hpp"

// A gang is a Job with `nodes`. Its replicas, the ranks, are made together, get their room together, and are all
// stopped once one of them is. These steps do nothing for any other Job.

namespace drover {

/// Stops the ranks that are left once one is stopping or gone. This comes before failures are counted, since a rank
/// that loses a peer usually exits with an error, which must cost no retry.
void stop_broken_gang(Planning& planning);

/// For a plan that places the ranks: makes each wait for the victims of all, so that none starts before the others.
void share_gang_victims(Planning& planning);

}  // namespace drover
