#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Answers a request to the resource API, which has Kubernetes' paths: finds its route in `rest_routes`, checks who
/// asks, and runs the handler.
Task<Result<HttpResponse>> route_rest_request(Cluster& cluster, const Backends& backends, HttpRequest request,
                                              Peer peer);

}  // namespace drover
