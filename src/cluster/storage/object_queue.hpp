#pragma once

#include "cluster/cluster.hpp"

namespace drover {

/// Objects from one moment, which a client takes at its own speed. They stay in memory though the cluster replaces
/// them, so the queue lets go of them all once too much has been replaced. That bounds what all queues keep together.
class ObjectQueue {
 public:
  ObjectQueue(Cluster& cluster, std::vector<ObjectPtr> objects);

  bool is_finished() const { return left_.empty() && !is_expired_; }
  /// The next object, or an `expired` error if the client was too slow. The queue must not be finished.
  Result<ObjectPtr> take();

 private:
  Task<> expire(History& history);

  /// The last first.
  std::vector<ObjectPtr> left_;
  bool is_expired_ = false;
  Scope tasks_;
};

}  // namespace drover
