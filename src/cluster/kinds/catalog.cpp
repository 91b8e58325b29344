#include "cluster/access/tenant_terms.hpp"
#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class CatalogStrategy final : public StrategyFor<Catalog> {
 public:
  /// A Catalog has no owner, or whoever may delete the owner could delete it.
  KindTraits traits() const override { return {.owners = Owners::none, .records_author = true}; }

  void validate_relations(const State& state, const Caller& caller, const Catalog& catalog,
                          ValidationErrors& faults) const override {
    if (catalog.meta.by_project && catalog.spec.is_on_web())
      check_project_url(state, caller, catalog, "spec.source", catalog.spec.url(), faults);
    if (!catalog.spec.is_shared) return;
    for (const ObjectPtr& other : state.list(Catalog::info())) {
      if (other.get() != &catalog && other->meta.name == catalog.meta.name && other->as<Catalog>()->spec.is_shared)
        faults.add("metadata.name", fmt::format("a shared catalog in the namespace {} has this name", other->meta.ns));
    }
  }

  Result<> authorize_change(const Caller& caller, const Catalog& catalog) const override {
    if (catalog.spec.is_shared) return forbid(caller, "change a catalog that is everyone's");
    if (!catalog.spec.is_on_web()) return forbid(caller, "have a catalog that is not reached by http or https");
    return {};
  }

  Result<> validate_deletion(const Catalog& /*catalog*/, DeleteOptions options) const override {
    if (options.orphan) return fail(Code::bad_request, "a catalog's entries cannot outlive it");
    return {};
  }

  bool claims_across_namespaces(const Catalog& catalog) const override { return catalog.spec.is_shared; }

  Cells cells(const Catalog& catalog, const RowContext& /*context*/) const override {
    return {{"Shared", catalog.spec.is_shared ? "yes" : "no"},
            {"Entries", std::to_string(catalog.status.entries)},
            {"Signed", catalog.spec.keys.empty() ? "no" : "yes"},
            {"Status", catalog.standing()},
            {"Source", catalog.spec.source},
            {"Message", catalog.status.failure, true}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Catalog> /*unused*/) { return instance_of<CatalogStrategy>(); }

}  // namespace drover
