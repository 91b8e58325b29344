#pragma once

#include "api/rest/call.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// `GET .../namespaces/NS/keptlogs` lists the logs that the nodes have kept of removed containers, and
/// `GET .../keptlogs/ID` streams one of them.
Task<Result<HttpResponse>> serve_kept_logs(const Call& call, Dispatcher& nodes);

}  // namespace drover
