#pragma once

#include "api/node_hub.hpp"

namespace drover {

/// When a rollout fails, keeps the end of the log of the replica that is to blame, before the rollback removes that.
class LastWords final : public Observer {
 public:
  LastWords(Cluster& cluster, NodeHub& nodes) : cluster_(cluster), nodes_(nodes), tasks_(cluster.loop()) {
    cluster.observe(*this);
  }

  void changed(const Change& change) override;
  /// The failure goes on without the log.
  void reloaded() override { tasks_.cancel(); }

 private:
  Task<> take_down(ObjectPtr workload, RolloutFailure failure);

  Cluster& cluster_;
  NodeHub& nodes_;
  Scope tasks_;
};

}  // namespace drover
