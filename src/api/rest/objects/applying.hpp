#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Several documents as one change, with their images resolved. A dry run also says what each workload would then do,
/// and with `changes`, what would differ in each object.
Task<Result<HttpResponse>> serve_apply(const Call& call);

}  // namespace drover
