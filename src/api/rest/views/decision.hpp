#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// An Autoscaler's latest decision with its arithmetic, or `{}` before the first. Decisions are not stored.
Result<HttpResponse> serve_decision(const Call& call);

}  // namespace drover
