#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// The routes of the Services that the caller may read, in the format of Traefik's HTTP provider. It has their
/// certificates if the caller may read Secrets too.
Task<Result<HttpResponse>> serve_traefik(const Call& call);

}  // namespace drover
