#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Replaces the replicas on nodes that are lost or draining, or that the placement no longer admits.
void relocate(ServicePlanning& planning);

}  // namespace drover
