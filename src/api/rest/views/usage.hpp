#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// The CPU and memory that replicas use now, and for all namespaces, the sums by node.
Task<Result<HttpResponse>> serve_usage(const Call& call);

}  // namespace drover
