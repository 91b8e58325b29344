#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// These change a workload's rollout or take replicas out of it, and answer with the workload.
Task<Result<HttpResponse>> serve_undo(const Call& call);
Task<Result<HttpResponse>> serve_promote(const Call& call);
Task<Result<HttpResponse>> serve_pause(const Call& call);
Task<Result<HttpResponse>> serve_resume(const Call& call);
Task<Result<HttpResponse>> serve_remove(const Call& call);

/// Restarts a Workload, or those of a Stack. The reply lists all that restart, dependents included.
Result<HttpResponse> serve_restart(const Call& call);

}  // namespace drover
