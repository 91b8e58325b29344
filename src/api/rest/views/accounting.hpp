#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// The GPU, CPU and memory hours of a period, by namespace or by user, for the namespaces that the caller sees.
Task<Result<HttpResponse>> serve_accounting(const Call& call);

}  // namespace drover
