#pragma once

#include "decide/plan.hpp"

namespace drover {

/// The status of a workload whose replicas are `group`, given the last plan that was made for it.
WorkloadStatus status_after(const Workload& workload, const Group& group, const Plan& plan, Time now);

}  // namespace drover
