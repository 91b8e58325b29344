#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Moves replicas off nodes that cannot start them, ever more slowly.
void move_failed(ServicePlanning& planning);

}  // namespace drover
