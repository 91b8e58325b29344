#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// A watch on all kinds at once that tells only which have changed, so that a page knows when to read again.
Result<HttpResponse> serve_changes(const Call& call);

}  // namespace drover
