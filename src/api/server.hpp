#pragma once

#include "api/call.hpp"
#include "api/node_hub.hpp"
#include "control/controller.hpp"

namespace drover {

struct ServerSettings {
  Duration certificate_lifetime = 90 * 24h;
  /// Where other hosts can reach this server, to tell people.
  Strings addresses;
};

/// All that runs on an open cluster: the control loop, the agents' end, and the resource API at Kubernetes' paths.
class Server {
 public:
  explicit Server(Cluster& cluster, ServerSettings settings = {})
      : cluster_(cluster),
        settings_(std::move(settings)),
        controller_(cluster),
        nodes_(cluster),
        tasks_(cluster.loop()) {}

  /// No reply leaves before the state that it was made from is durable.
  Task<HttpResponse> answer(Result<HttpRequest> request, Peer peer = {});

  void accept_agent(StreamPtr connection, Peer peer = {Peer::Is::own_node}) {
    nodes_.accept(std::move(connection), std::move(peer));
  }

 private:
  Task<Result<HttpResponse>> route(HttpRequest request, Peer peer);
  Task<Result<HttpResponse>> serve_resource(const Call& call);
  /// Nothing if there is no operation of that name.
  std::optional<Result<HttpResponse>> serve_operation(std::string_view name, const Call& call);
  Result<HttpResponse> serve_agent(const Call& call);
  Task<> until_revoked(Caller caller);

  Cluster& cluster_;
  ServerSettings settings_;
  Controller controller_;
  NodeHub nodes_;
  Scope tasks_;
};

}  // namespace drover
