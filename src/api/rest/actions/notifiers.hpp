#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Sends a test message, and fails with what the receiver said if that does not take it.
Task<Result<HttpResponse>> serve_notifier_test(const Call& call);

}  // namespace drover
