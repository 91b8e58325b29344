#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Stops each predecessor whose successor is ready, and each successor that is no longer wanted.
void finish_replacements(ServicePlanning& planning);

}  // namespace drover
