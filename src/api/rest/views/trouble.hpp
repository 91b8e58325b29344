#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// What needs a person, among all that the caller may read.
Task<Result<HttpResponse>> serve_trouble(const Call& call);

}  // namespace drover
