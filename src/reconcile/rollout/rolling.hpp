#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Under `rolling` and `canary`: replaces as many outdated replicas as the pace and the step allow now.
void roll_gradually(ServicePlanning& planning);

}  // namespace drover
