#include "model/lease.hpp"

#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class LeaseStrategy final : public StrategyFor<Lease> {
 public:
  KindTraits traits() const override { return {.largest_size = 16U << 10U, .takes_finalizers = true}; }

  Cells cells(const Lease& lease, const RowContext& /*context*/) const override {
    return {{"Holder", lease.spec.holder.value_or("")}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Lease> /*unused*/) { return instance_of<LeaseStrategy>(); }

}  // namespace drover
