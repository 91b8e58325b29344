#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Makes the replicas that are missing, as far as the Quota and `atMost` allow, on nodes where there is free room.
void grow(ServicePlanning& planning);

}  // namespace drover
