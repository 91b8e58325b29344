#pragma once

#include "dispatcher/dispatcher.hpp"

namespace drover {

/// When a rollout fails, keeps the end of the log of the replica that is to blame, before the rollback removes that.
class FailureLogs final : public Observer {
 public:
  FailureLogs(Cluster& cluster, Dispatcher& nodes) : cluster_(cluster), nodes_(nodes), tasks_(cluster.loop()) {
    cluster.observe(*this);
  }

  void changed(const Change& change) override;
  /// The failure goes on without the log.
  void reloaded() override { tasks_.cancel(); }

 private:
  Task<> record_log(ObjectPtr workload, RolloutFailure failure);

  Cluster& cluster_;
  Dispatcher& nodes_;
  Scope tasks_;
};

}  // namespace drover
