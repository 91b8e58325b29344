#pragma once

#include "model/autoscaler.hpp"
#include "state/kind_index.hpp"

namespace drover {

class AutoscalerIndex final : public IndexOf<Autoscaler> {
 public:
  /// Admission refuses a second Autoscaler for a workload, so only a change that is being checked has several.
  const ObjectSet<Autoscaler>& all_of(std::string_view ns, std::string_view workload) const {
    return by_workload_.at(qualified(ns, workload));
  }
  /// Null if the workload has none.
  const Autoscaler* of(std::string_view ns, std::string_view workload) const {
    return by_workload_.first_at(qualified(ns, workload));
  }

 private:
  void file(const Autoscaler& autoscaler, Sign sign) override {
    by_workload_.file(qualified(autoscaler.meta.ns, autoscaler.spec.workload), autoscaler, sign);
  }

  Index<Autoscaler> by_workload_;
};

}  // namespace drover
