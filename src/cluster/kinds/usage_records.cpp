// The usage records are stored and backed up, and the API does not serve them. Only cluster/metering.cpp writes them.

#include "cluster/kinds/registry.hpp"

namespace drover {

const KindStrategy& strategy_for(std::type_identity<UsageMeter> /*unused*/) {
  return instance_of<StrategyFor<UsageMeter>>();
}

const KindStrategy& strategy_for(std::type_identity<UsageHistory> /*unused*/) {
  return instance_of<StrategyFor<UsageHistory>>();
}

}  // namespace drover
