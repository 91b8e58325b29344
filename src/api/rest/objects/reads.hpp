#pragma once

#include "api/rest/call.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_get(const Call& call);
/// With `limit`, it gives one page. With `watch=true`, the reply is a stream of changes.
Task<Result<HttpResponse>> serve_list(const Call& call);

}  // namespace drover
