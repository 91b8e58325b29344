#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// How long an Upload may wait for its first Job. Its sender may be on a slow line.
inline constexpr Duration upload_patience = 1h;

/// Frees the Uploads that no Job mounts, as when a client was interrupted before it made one. Deleting a Job frees its
/// Uploads at once, without this.
class UploadSweeper final {
 public:
  explicit UploadSweeper(Cluster& cluster) : cluster_(cluster), tasks_(cluster.loop()) {
    tasks_.spawn(keep_sweeping());
  }

 private:
  Task<> keep_sweeping();

  Cluster& cluster_;
  Scope tasks_;
};

}  // namespace drover
