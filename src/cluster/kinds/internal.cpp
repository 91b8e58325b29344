// The kinds that are stored and backed up, and that the API does not serve. None has a rule of its own.

#include "cluster/kinds/registry.hpp"

namespace drover {

const KindStrategy& strategy_for(std::type_identity<AuditPage> /*unused*/) {
  return instance_of<StrategyFor<AuditPage>>();
}

const KindStrategy& strategy_for(std::type_identity<Pin> /*unused*/) { return instance_of<StrategyFor<Pin>>(); }

const KindStrategy& strategy_for(std::type_identity<PrivateImage> /*unused*/) {
  return instance_of<StrategyFor<PrivateImage>>();
}

const KindStrategy& strategy_for(std::type_identity<StaleCopies> /*unused*/) {
  return instance_of<StrategyFor<StaleCopies>>();
}

}  // namespace drover
