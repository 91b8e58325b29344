#pragma once

#include "api/rest/call.hpp"

namespace drover {

/// Gives a node its certificate: to a new one for a token, and to a known one for the certificate that it has.
Result<HttpResponse> serve_join(const Call& call);

/// A node takes itself out of the cluster, having ended its agent and removed its containers. It is a conflict while
/// an agent of the node is connected, since the caller is then a clone.
Task<Result<HttpResponse>> serve_leave(const Call& call);

/// Upgrades an agent's connection, and hands it to the dispatcher.
Result<HttpResponse> serve_agent(const Call& call);

}  // namespace drover
