#pragma once

#include "api/rest/call.hpp"

namespace drover {

Task<Result<HttpResponse>> serve_audit(const Call& call);

}  // namespace drover
