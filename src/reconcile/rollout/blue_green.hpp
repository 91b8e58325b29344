#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Under `blueGreen`: starts the new set, and gives it the traffic once all of it is ready.
void roll_blue_green(ServicePlanning& planning);
/// Stops the replicas on standby that are of no more use.
void sort_out_standby(ServicePlanning& planning);

}  // namespace drover
