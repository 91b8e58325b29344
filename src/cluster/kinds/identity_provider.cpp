#include "model/identity_provider.hpp"

#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class IdentityProviderStrategy final : public StrategyFor<IdentityProvider> {
 public:
  KindTraits traits() const override { return {.readers = Readers::admins, .is_written_only_by_admins = true}; }

  Cells cells(const IdentityProvider& provider, const RowContext& /*context*/) const override {
    return {{"Issuer", provider.spec.issuer},
            {"Client", provider.spec.client_id},
            {"Groups", std::to_string(provider.spec.groups.size())}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<IdentityProvider> /*unused*/) {
  return instance_of<IdentityProviderStrategy>();
}

}  // namespace drover
