#pragma once

#include "state/state.hpp"

namespace drover {

/// Something in a workload that only a Docker Engine gives.
struct DockerNeed {
  DockerFeature feature;
  /// For a person, such as `the volume driver "nfs"`.
  std::string words;
};

/// `workload` is null for orphans.
std::vector<DockerNeed> docker_needs_of(const State& state, const Workload* workload, const RevisionView& revision);

}  // namespace drover
