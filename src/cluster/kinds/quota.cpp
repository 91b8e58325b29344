#include "cluster/kinds/registry.hpp"

namespace drover {
namespace {

class QuotaStrategy final : public StrategyFor<Quota> {
 public:
  KindTraits traits() const override { return {.is_written_only_by_admins = true, .is_applied_first = true}; }

  void validate_relations(const State& state, const Caller& /*caller*/, const Quota& quota,
                          ValidationErrors& faults) const override {
    for (const ObjectPtr& other : state.list(Quota::info(), quota.meta.ns)) {
      if (other.get() != &quota)
        faults.add("metadata.name", fmt::format("the namespace has {} already; change that", other->title()));
    }
  }

  Cells cells(const Quota& quota, const RowContext& context) const override {
    const Resources used = context.state.used_in(quota.meta.ns);
    Strings amounts;
    for (const auto& [name, limit] : quota.spec.limits)
      amounts.push_back(fmt::format("{}={}/{}", name, quantity_of(name, used[name]).text(), limit.text()));
    return {{"Used", join(amounts, ",")}, {"Best priority", std::to_string(best_priority_for(&quota.spec))}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Quota> /*unused*/) { return instance_of<QuotaStrategy>(); }

}  // namespace drover
