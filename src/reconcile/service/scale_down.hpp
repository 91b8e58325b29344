#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Stops the replicas that are beyond the count, in victim order, as far as the floor allows.
void shrink(ServicePlanning& planning);

}  // namespace drover
