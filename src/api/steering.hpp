#pragma once

#include "api/call.hpp"

namespace drover {

/// A workload's `undo`, `pause`, `resume`, `promote` and `remove`. Each answers with the workload.
Result<HttpResponse> serve_steering(const Call& call);

}  // namespace drover
