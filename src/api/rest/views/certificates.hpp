#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// For each of a Service's routes with TLS: when its certificate expires, or why it has none.
Result<HttpResponse> serve_route_certificates(const Call& call);

}  // namespace drover
