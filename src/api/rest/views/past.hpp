#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// A workload's counts and usage over the last day, with its rollouts and seizes.
Result<HttpResponse> serve_workload_history(const Call& call);
/// Who has held the GPUs of some nodes over the last day.
Task<Result<HttpResponse>> serve_gpu_history(const Call& call);

}  // namespace drover
