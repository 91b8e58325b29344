#pragma once

#include "plan/plan.hpp"

namespace drover {

/// The status of a workload, given the last plan that was made for it.
WorkloadStatus status_after(const State& state, const Workload& workload, const Plan& plan, Time now);

}  // namespace drover
