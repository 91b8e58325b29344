#include "cluster/access/tenant_terms.hpp"
#include "cluster/kinds/registry.hpp"
#include "cluster/kinds/workload.hpp"
#include "state/indexes/autoscalers.hpp"

namespace drover {
namespace {

void check_autoscaler_terms(const State& state, const Caller& caller, const Autoscaler& autoscaler,
                            ValidationErrors& faults) {
  const std::string& ns = autoscaler.meta.ns;
  const auto* workload = state.get<Workload>(ns, autoscaler.spec.workload);
  if (workload != nullptr && caller.is_project()) {
    if (const FieldError objection = check_priority(state, caller, ns, state.priority_of(*workload)))
      faults.add("spec.workload", fmt::format("its priority {}", *objection));
  }
  for (std::size_t i = 0; i < autoscaler.spec.policies.size(); ++i) {
    if (const std::optional<WebhookPolicy>& webhook = autoscaler.spec.policies[i].webhook)
      check_project_url(state, caller, autoscaler, fmt::format("spec.policies[{}].webhook.url", i), webhook->url,
                        faults);
  }
}

class AutoscalerStrategy final : public StrategyFor<Autoscaler> {
 public:
  KindTraits traits() const override { return {.records_author = true, .is_applied_first = true}; }

  void validate_relations(const State& state, const Caller& caller, const Autoscaler& autoscaler,
                          ValidationErrors& faults) const override {
    if (autoscaler.meta.by_project) check_autoscaler_terms(state, caller, autoscaler, faults);
    for (const Autoscaler* other :
         state.index<AutoscalerIndex>().all_of(autoscaler.meta.ns, autoscaler.spec.workload)) {
      if (other != &autoscaler) faults.add("spec.workload", fmt::format("it has {} already", other->title()));
    }
    const auto* workload = state.get<Workload>(autoscaler.meta.ns, autoscaler.spec.workload);
    if (workload == nullptr) return faults.warn("spec.workload", "there is no such workload yet");
    check_scalable(autoscaler, *workload, "spec.workload", faults);
  }

  Result<> authorize_reach(const State& state, const Caller& caller, const Autoscaler& autoscaler) const override {
    const auto* workload = state.get<Workload>(autoscaler.meta.ns, autoscaler.spec.workload);
    if (workload == nullptr || check_reach(state, caller, *workload)) return {};
    return forbid(caller, fmt::format("scale {}, which reaches beyond an ordinary container", workload->title()));
  }

  Cells cells(const Autoscaler& autoscaler, const RowContext& context) const override {
    const auto* workload = context.state.get<Workload>(autoscaler.meta.ns, autoscaler.spec.workload);
    return {{"Workload", autoscaler.spec.workload},
            {"Min", std::to_string(autoscaler.spec.min)},
            {"Max", std::to_string(autoscaler.spec.max)},
            {"Replicas", workload == nullptr ? "" : std::to_string(workload->spec.desired(workload->status.desired))},
            {"Problem", autoscaler.status.problem}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<Autoscaler> /*unused*/) {
  return instance_of<AutoscalerStrategy>();
}

}  // namespace drover
