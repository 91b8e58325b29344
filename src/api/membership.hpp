#pragma once

#include "api/call.hpp"

namespace drover {

class NodeHub;

/// Whether the agent may speak for its node. An `expired` error means that the node has been removed.
Result<> check_agent(const State& state, const Peer& peer);

/// Gives a node its certificate: to a new one for a token, and to a known one for the certificate that it has.
Result<HttpResponse> serve_join(const Call& call, Duration lifetime);

/// A node takes itself out of the cluster, having ended its agent and removed its containers. It is a conflict while
/// an agent of the node is connected, since the caller is then a clone.
Task<Result<HttpResponse>> serve_leave(const Call& call, NodeHub& nodes);

}  // namespace drover
