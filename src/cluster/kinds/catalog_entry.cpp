#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class CatalogEntryStrategy final : public StrategyFor<CatalogEntry> {
 public:
  KindTraits traits() const override {
    return {.is_user_made = false,
            .spec_changes = SpecChanges::by_drover,
            .owners = Owners::set_by_drover,
            .is_written_only_by_admins = true};
  }

  Result<> validate_deletion(const CatalogEntry& entry, DeleteOptions /*options*/) const override {
    if (entry.meta.owners->empty()) return {};
    return fail(Code::not_allowed, "an entry goes when its catalog no longer has it, or is removed");
  }

  Cells cells(const CatalogEntry& entry, const RowContext& /*context*/) const override {
    return {
        {"Version", entry.spec.version}, {"Signed by", entry.spec.signed_by}, {"Description", entry.spec.description}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<CatalogEntry> /*unused*/) {
  return instance_of<CatalogEntryStrategy>();
}

}  // namespace drover
