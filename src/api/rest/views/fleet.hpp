#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Each node with its replicas counted by workload, which is a small part of what listing them would take.
Task<Result<HttpResponse>> serve_fleet(const Call& call);

}  // namespace drover
