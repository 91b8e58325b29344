#include "cluster/kinds/registry.hpp"
#include "cluster/network/addressing.hpp"
#include "cluster/network/routes.hpp"

namespace drover {
namespace {

class ClusterNetworkStrategy final : public StrategyFor<ClusterNetwork> {
 public:
  KindTraits traits() const override { return {.is_applied_first = true, .affects_all_namespaces = true}; }

  Result<> after_create(Transaction& transaction, const ClusterNetwork& /*network*/) const override {
    return follow_range(transaction, ClusterNetworkSpec());
  }

  Result<const Object*> after_update(Transaction& transaction, const ClusterNetwork& before,
                                     const ClusterNetwork& after) const override {
    TRY(follow_range(transaction, before.spec));
    return &after;
  }

  void validate_relations(const State& state, const Caller& /*caller*/, const ClusterNetwork& /*network*/,
                          ValidationErrors& faults) const override {
    check_proxy_ports(state, faults);
  }

  Result<> remove(Transaction& transaction, const ClusterNetwork& network, DeleteOptions /*options*/) const override {
    finish_deletion(transaction, network);
    return follow_range(transaction, network.spec);
  }

  Cells cells(const ClusterNetwork& network, const RowContext& /*context*/) const override {
    return {{"Range", network.spec.range.text()}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<ClusterNetwork> /*unused*/) {
  return instance_of<ClusterNetworkStrategy>();
}

}  // namespace drover
