#include <map>

#include "cluster/kinds/registry.hpp"
#include "cluster/listing.hpp"
#include "cluster/network/network_policies.hpp"
#include "state/policies.hpp"

namespace drover {
namespace {

struct Coverage {
  std::int64_t replicas = 0;
  std::int64_t enforced = 0;
};
/// The replicas of one namespace that a policy could be for, by the labels that it would see.
using CoverageByLabels = std::map<Labels, Coverage>;

class NetworkPolicyStrategy final : public StrategyFor<NetworkPolicy> {
 public:
  /// Kubernetes stores the default of `policyTypes`, and kubectl describes a policy without it as having no effect.
  Result<> normalize_document(json::object& policy) const override {
    const Peek spec = Peek(policy)["spec"];
    const json::value* given = policy.if_contains("spec");
    if (given == nullptr || !given->is_object()) return {};
    const json::value* types = given->get_object().if_contains("policyTypes");
    if (types != nullptr && !types->is_null() && *types != json::array()) return {};
    const Strings isolated = spec["egress"].items().empty() ? Strings{"Ingress"} : Strings{"Ingress", "Egress"};
    slot_at(policy, "spec.policyTypes") = string_list(isolated);
    return {};
  }

  void validate_relations(const State& state, const Caller& /*caller*/, const NetworkPolicy& policy,
                          ValidationErrors& faults) const override {
    check_policies_hold(state, policy, faults);
  }

  std::size_t objects_to_check(const Cluster& cluster, std::string_view /*name*/) const override {
    return cluster.state().count(Replica::info());
  }

  Task<> tally(const State& state, std::string ns, std::any& tallies) const override {
    CoverageByLabels by_labels;
    co_await visit_in_slices(state, Replica::info(), ns, [&](const Object& object) {
      const Replica& replica = *object.as<Replica>();
      if (!is_subject_to_policies(state, replica)) return;
      Coverage& coverage = by_labels[policy_labels_of(state, replica)];
      ++coverage.replicas;
      if (!policy_gap_of(state, replica)) ++coverage.enforced;
    });
    tallies = std::move(by_labels);
  }

  Cells cells(const NetworkPolicy& policy, const RowContext& context) const override {
    Strings directions;
    for (const PolicyType direction : {PolicyType::ingress, PolicyType::egress}) {
      if (policy.spec.isolates(direction)) directions.emplace_back(name_of(direction));
    }
    const std::string selector = policy.spec.selector.text();
    Coverage sum;
    if (const auto* by_labels = std::any_cast<CoverageByLabels>(&context.tallies)) {
      for (const auto& [labels, some] : *by_labels) {
        if (policy.spec.selector.matches(labels)) sum = {sum.replicas + some.replicas, sum.enforced + some.enforced};
      }
    }
    return {{"Selector", selector.empty() ? "all" : selector},
            {"Isolates", join(directions, ",")},
            {"Enforced", fmt::format("{}/{}", sum.enforced, sum.replicas)}};
  }
};

}  // namespace

const KindStrategy& strategy_for(std::type_identity<NetworkPolicy> /*unused*/) {
  return instance_of<NetworkPolicyStrategy>();
}

}  // namespace drover
