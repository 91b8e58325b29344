#pragma once

#include "reconcile/planning.hpp"

namespace drover {

/// For a workload that keeps a count of replicas running, and rolls them out when its template changes.
void reconcile_service(Planning& common);

}  // namespace drover
