#pragma once

#include "controllers/autoscaling/meter.hpp"

namespace drover {

/// Enforces the Quotas' `idleGpus`: warns a Job whose GPUs are all idle, and then ends it. Nodes keep track of how long
/// each GPU has been idle, and they are asked only while some Quota has the rule.
class IdleGpus final : Observer {
 public:
  IdleGpus(Cluster& cluster, Dispatcher& nodes);
  IdleGpus(const IdleGpus&) = delete;
  IdleGpus& operator=(const IdleGpus&) = delete;
  ~IdleGpus() override { cluster_.stop_observing(*this); }

 private:
  void changed(const Change& change) override;
  void reloaded() override;
  Task<> run();
  Task<> look();

  Cluster& cluster_;
  Dispatcher& nodes_;
  bool rules_have_changed_ = false;
  Signal wake_;
  Scope tasks_;
};

}  // namespace drover
