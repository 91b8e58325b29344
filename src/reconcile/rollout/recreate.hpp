#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Under `recreate`: stops every outdated replica, since no new one may start while any runs.
void stop_all_outdated(ServicePlanning& planning);

}  // namespace drover
