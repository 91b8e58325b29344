#pragma once

#include "api/docker/call.hpp"
#include "model/scale_request.hpp"

namespace drover::docker {

/// `docker run scale -f ... -n ...`: containers that are not containers, but commands. Only the ScaleRequest that each
/// makes is stored.
class ScaleRuns {
 public:
  explicit ScaleRuns(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {}

  /// For a route under `/containers`.
  bool is_meant_by(const Call& call) const;
  Reply answer(Call& call);

 private:
  struct Run;

  Result<HttpResponse> create(const Call& call);
  Task<> carry_out(std::shared_ptr<Run> run);

  Cluster& cluster_;
  /// By id.
  NameMap<std::shared_ptr<Run>> runs_;
  Scope tasks_;
};

}  // namespace drover::docker
