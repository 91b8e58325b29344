#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// One page of the Jobs that have not ended: those that wait for room in their order, then the running ones, then those
/// that are held. A caller gets only the namespaces that it sees, with the places that they have among all.
Task<Result<HttpResponse>> serve_queue(const Call& call);

}  // namespace drover
