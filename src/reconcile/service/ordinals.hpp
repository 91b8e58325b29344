#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// For `identity: ordinal`: stops the highest of the replicas that are beyond the count.
void shrink_ordinals(ServicePlanning& planning);
/// Makes up to `count` of the ordinals that are missing, the lowest first.
void grow_ordinals(ServicePlanning& planning, std::int64_t count);

}  // namespace drover
