#pragma once

#include "model/workload.hpp"
#include "state/kind_index.hpp"

namespace drover {

/// The elastic workloads.
class PoolIndex final : public IndexOf<Workload> {
 public:
  const ObjectSet<Workload>& all() const { return pools_; }

 private:
  void file(const Workload& workload, Sign sign) override {
    if (workload.spec.is_elastic) set_membership(pools_, &workload, sign);
  }

  ObjectSet<Workload> pools_;
};

}  // namespace drover
