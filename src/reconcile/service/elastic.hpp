#pragma once

#include <functional>

#include "reconcile/service/planning.hpp"

namespace drover {

/// Keeps a pool's replicas above `atLeast` from waiting for room, and so from ever seizing any: one that has no node,
/// or has to leave its own, is dropped. `place_waiting` first offers the former what is free.
void shed_spare(ServicePlanning& planning, void (*place_waiting)(ServicePlanning&));

/// One step of a pool's growth.
struct Growth {
  std::int64_t count = 1;
  /// What the namespace's other work is about to need of its Quota.
  Resources kept_in_quota;
  /// How many replicas another pool gives back for it. If this is not set, it takes only free room.
  std::function<std::int64_t(const Workload&)> most_from_pool;
};

/// Starts as many of those as have room. A pool that is not at rest starts none.
Plan plan_growth(Planning common, const Growth& growth);

}  // namespace drover
