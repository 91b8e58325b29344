#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Marks as done the replicas whose containers have all exited 0 and are not to be restarted.
void complete_replicas(ServicePlanning& planning);
/// Removes those that are done and no longer stand for one of the count, as when the template has changed.
void forget_done_replicas(ServicePlanning& planning);

}  // namespace drover
