#pragma once

#include "controllers/hooks/hooks.hpp"

namespace drover {

/// Asks workloads' hooks which replicas go, and writes down the answers. A restart has it ask again.
class VictimHooks final : public Observer {
 public:
  VictimHooks(Cluster& cluster, HookSender send);

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// Null if the question has been settled or withdrawn.
  const Workload* still_asking(const Workload& asker) const;
  Task<> ask(ObjectPtr object);

  Cluster& cluster_;
  HookSender send_;
  Scope tasks_;
};

}  // namespace drover
