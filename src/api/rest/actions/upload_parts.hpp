#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// `{"missing": [HASH]}`: the parts of an Upload that the cluster lacks. It is refused if they would not fit in the
/// namespace, so that a client learns of that before it sends any.
Result<HttpResponse> serve_missing_parts(const Call& call);

/// Stores the parts in the body, each of which is in a `Frame`. A part is known by its hash, so nobody can put other
/// bytes in the place of those that an Upload lists.
Task<Result<HttpResponse>> serve_new_parts(const Call& call);

}  // namespace drover
