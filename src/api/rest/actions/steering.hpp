#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// A workload's `undo`, `pause`, `resume`, `promote` and `remove`. Each answers with the workload.
Result<HttpResponse> serve_steering(const Call& call);
/// Restarts a Workload, or those of a Stack. The reply lists all that restart, dependents included.
Result<HttpResponse> serve_restart(const Call& call);

}  // namespace drover
