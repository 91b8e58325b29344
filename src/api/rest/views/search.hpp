#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// The objects of any kind that the caller may read whose names hold a text, the best matches first.
Task<Result<HttpResponse>> serve_search(const Call& call);

}  // namespace drover
