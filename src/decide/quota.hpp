#pragma once

#include "decide/plan.hpp"

namespace drover {

struct Headroom {
  std::int64_t replicas = std::numeric_limits<std::int64_t>::max();
  /// What stops the one after those.
  Obstacle limit;
};

/// How many more replicas of the revision its namespace's Quota allows, once `spent` is used too.
Headroom quota_headroom(const State& state, const RevisionView& revision, const Resources& spent);

}  // namespace drover
