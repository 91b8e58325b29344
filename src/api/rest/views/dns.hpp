#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// The names of the Services that the caller may read or reach, as the zone `cluster.local` or as a hosts file.
Task<Result<HttpResponse>> serve_dns(const Call& call);

}  // namespace drover
