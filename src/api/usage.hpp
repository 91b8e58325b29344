#pragma once

#include "api/call.hpp"
#include "api/node_hub.hpp"

namespace drover {

/// The CPU and memory that replicas use now, and for all namespaces, the sums by node.
Task<Result<HttpResponse>> serve_usage(const Call& call, NodeHub& nodes);

}  // namespace drover
