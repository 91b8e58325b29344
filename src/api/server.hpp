#pragma once

#include "api/call.hpp"
#include "api/node_hub.hpp"
#include "control/controller.hpp"

namespace drover {

/// All that runs on an open cluster: the control loop, the agents' end, and the resource API at Kubernetes' paths.
class Server {
 public:
  explicit Server(Cluster& cluster) : cluster_(cluster), controller_(cluster), nodes_(cluster) {}

  /// No reply leaves before the state that it was made from is durable.
  Task<HttpResponse> answer(Result<HttpRequest> request);
  void accept_agent(StreamPtr connection) { nodes_.accept(std::move(connection)); }

 private:
  Task<Result<HttpResponse>> route(HttpRequest request);

  Cluster& cluster_;
  Controller controller_;
  NodeHub nodes_;
};

}  // namespace drover
