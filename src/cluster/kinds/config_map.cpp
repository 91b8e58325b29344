#include "cluster/access/reach.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class ConfigMapStrategy final : public StrategyFor<ConfigMap> {
 public:
  KindTraits traits() const override { return {.takes_finalizers = true}; }

  Result<> authorize_reach(const State& state, const Caller& caller, const ConfigMap& map) const override {
    return check_readers_reach(state, caller, map);
  }

  Cells cells(const ConfigMap& map, const RowContext& /*context*/) const override {
    return {{"Keys", std::to_string(map.data.size() + map.binary_data.size())}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<ConfigMap> /*unused*/) { return instance_of<ConfigMapStrategy>(); }

}  // namespace drover
