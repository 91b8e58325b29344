#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// POST, PUT, PATCH and DELETE of an object, of its `status` or `scale`, or of a collection. A small change is made at
/// once. A large one is prepared on a snapshot, as is any dry run, and a large deletion goes in slices.
Task<Result<HttpResponse>> serve_change(const Call& call);

}  // namespace drover
