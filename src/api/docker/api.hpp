#pragma once

#include "api/docker/containers/scale_runs.hpp"
#include "cluster/audit/log.hpp"

namespace drover::docker {

/// Whether a request is for the Docker API, by its path alone.
bool is_for_docker(const HttpRequest& request);
/// Gives the path a version if it has none, so that the above holds.
void address_to_docker(HttpRequest& request);
/// Whether its body is an archive, which may be of any size.
bool has_upload(const HttpRequest& request);

/// The whole cluster as one Docker Engine. Containers are resources, and what only an engine knows is asked of it.
class Api {
 public:
  Api(Cluster& cluster, Dispatcher& nodes, AuditLog& audit)
      : cluster_(cluster), nodes_(nodes), audit_(audit), scale_runs_(cluster) {}

  Reply answer(HttpRequest request, Peer peer);

 private:
  Cluster& cluster_;
  Dispatcher& nodes_;
  AuditLog& audit_;
  ScaleRuns scale_runs_;
};

}  // namespace drover::docker
