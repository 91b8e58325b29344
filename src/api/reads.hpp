#pragma once

#include "api/call.hpp"

namespace drover {

Result<HttpResponse> serve_get(const Call& call);
/// With `watch=true`, the reply is a stream of changes.
Result<HttpResponse> serve_list(const Call& call);

}  // namespace drover
