#pragma once

#include "controllers/hooks/hooks.hpp"

namespace drover {

/// Asks workloads' hooks which replicas go, and writes down the answers. A restart has it ask again.
class VictimHooks final : public Observer {
 public:
  VictimHooks(Cluster& cluster, HookSender send);

  /// The replicas that the workload's hook names. If it fails there are none, and an Event says why.
  Task<Strings> choose(ObjectPtr workload, VictimChoice question) const;

  void changed(const Change& change) override;
  void reloaded() override;

 private:
  /// Null if the question has been settled or withdrawn.
  ObjectPtr still_asking(const Object& asker, const VictimChoice& question) const;
  Task<> settle(ObjectPtr asker, VictimChoice question);

  Cluster& cluster_;
  HookSender send_;
  Scope tasks_;
};

}  // namespace drover
