#pragma once

#include "api/call.hpp"

namespace drover {

/// POST, PUT and PATCH.
Result<HttpResponse> serve_write(const Call& call);
Result<HttpResponse> serve_delete(const Call& given);
/// Several documents as one change. A dry run also says what each workload would then do.
Result<HttpResponse> serve_apply(const Call& call);
/// What a workload is about to do, and what is in its way; with `replicas`, if it were scaled to that.
Result<HttpResponse> serve_plan(const Call& call);

}  // namespace drover
