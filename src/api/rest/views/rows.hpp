#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// One page of a kind's table, filtered and sorted by its cells, so that a client never needs all of a long one.
Task<Result<HttpResponse>> serve_rows(const Call& call);

}  // namespace drover
