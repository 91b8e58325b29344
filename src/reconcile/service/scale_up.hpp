#pragma once

#include "reconcile/service/planning.hpp"

namespace drover {

/// Makes the replicas that are missing, as far as the Quota and `atMost` allow, on nodes where there is free room.
void grow(ServicePlanning& planning);

/// One Volume of each of the workload's identity slots that holds data and no replica.
std::vector<const Volume*> vacant_identities(const ServicePlanning& planning);

}  // namespace drover
