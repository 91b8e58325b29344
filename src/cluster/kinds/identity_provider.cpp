#include "model/identity_provider.hpp"

#include "cluster/kinds/registry.hpp"
#include "cluster/sign_in/oidc_users.hpp"
#include "io/certificates.hpp"

namespace drover {
namespace {

class IdentityProviderStrategy final : public StrategyFor<IdentityProvider> {
 public:
  KindTraits traits() const override {
    return {.owners = Owners::none, .readers = Readers::admins, .is_written_only_by_admins = true};
  }

  void complete(const Transaction& transaction, IdentityProvider& next, const IdentityProvider* /*current*/,
                ValidationErrors& faults) const override {
    const std::string& authority = next.spec.certificate_authority;
    if (!authority.empty() && !read_certificate(authority))
      faults.add("spec.certificateAuthority", "it must be the text of a certificate in PEM, not a file's name");
    for (std::size_t i = 0; i < next.spec.groups.size(); ++i) {
      const GroupMapping& group = next.spec.groups[i];
      for (const Strings* names : {&group.namespaces, &group.leads}) {
        for (const std::string& name : *names) {
          if (transaction.state().get<Namespace>("", name) == nullptr)
            faults.warn(fmt::format("spec.groups[{}]", i), fmt::format("the namespace {} does not exist", quote(name)));
        }
      }
    }
  }

  /// A change of the mapping holds at once for those who are signed in.
  Result<const Object*> after_update(Transaction& transaction, const IdentityProvider& /*before*/,
                                     const IdentityProvider& after) const override {
    TRY(remap_oidc_users(transaction, &after.spec));
    return &after;
  }

  Result<> remove(Transaction& transaction, const IdentityProvider& provider,
                  DeleteOptions /*options*/) const override {
    finish_deletion(transaction, provider);
    return remap_oidc_users(transaction, nullptr);
  }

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
