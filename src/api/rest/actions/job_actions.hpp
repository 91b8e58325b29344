#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Both take `indexes` and `dryRun`. They answer with `changed`, the `indexes` that they acted on, and the Job's
/// `phase`.
Result<HttpResponse> serve_job_cancel(const Call& call);
Result<HttpResponse> serve_job_retry(const Call& call);

}  // namespace drover
