#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class TokenStrategy final : public StrategyFor<Token> {
 public:
  /// The reply to a new Token has a secret that is not stored, so no snapshot can prepare it.
  KindTraits traits() const override {
    return {.spec_changes = SpecChanges::by_drover,
            .owners = Owners::set_by_drover,
            .readers = Readers::admins,
            .is_written_only_by_admins = true,
            .apply_refusal = "its secret is shown once, so make it with drover token create",
            .is_created_in_place = true};
  }

  Cells cells(const Token& token, const RowContext& context) const override {
    const std::string expires =
        token.status.expires == Time() ? "never" : "in " + format_age(token.status.expires - context.now);
    return {{"Role", std::string(name_of(token.spec.role))},
            {"For", token.spec.user.empty() ? token.spec.ns : "user/" + token.spec.user},
            {"Expires", token.has_expired(context.now) ? "expired" : expires}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Token> /*unused*/) { return instance_of<TokenStrategy>(); }

}  // namespace drover
