#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Lists the logs that the nodes have kept of removed containers.
Task<Result<HttpResponse>> serve_kept_logs(const Call& call);
/// Streams one of them.
Task<Result<HttpResponse>> serve_kept_log(const Call& call);

}  // namespace drover
