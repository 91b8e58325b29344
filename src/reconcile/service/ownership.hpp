#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Adopts and releases replicas by the selector.
void sort_out_ownership(ServicePlanning& planning);

}  // namespace drover
