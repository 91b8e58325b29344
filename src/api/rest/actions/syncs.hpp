#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Applies the repository's commit now, and replies with the Sync as that has left it.
Task<Result<HttpResponse>> serve_sync_now(const Call& call);

/// Makes the caller the Sync's author.
Result<HttpResponse> serve_sync_takeover(const Call& call);

/// For a forge, which has no token but signs what it sends. It only makes the Sync look, so the body is not read.
Result<HttpResponse> serve_sync_webhook(const Call& call);

}  // namespace drover
