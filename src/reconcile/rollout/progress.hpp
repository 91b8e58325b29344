#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Notes how many replicas the rollout has reached, so that each one that goes is replaced by its like.
void count_rollout(ServicePlanning& planning);
/// Takes the rollout to its next step or phase, or fails it.
void advance_rollout(ServicePlanning& planning);

}  // namespace drover
