#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Starts, hands on and ends the time slices of a workload and its batches.
void keep_time_slices(ServicePlanning& planning);

}  // namespace drover
