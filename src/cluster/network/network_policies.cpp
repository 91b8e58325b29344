#include "cluster/network/network_policies.hpp"

#include "cluster/events.hpp"
#include "state/policies.hpp"

namespace drover {
namespace {

// Every node carries the rules of every namespace, and each `namespaceSelector` may add to every replica's entry in the
// directory.
constexpr std::size_t most_policy_terms = 5000;
constexpr std::size_t most_namespace_selectors = 100;

std::string engine_network_in_words(std::string_view network) {
  return fmt::format(
      "is on the network {}, which only its engine has and where traffic is not checked; use a network without a "
      "driver or fixed addresses",
      quote(network));
}

/// A sentence without its subject, the replica.
std::string gap_in_words(const State& state, const Replica& replica, PolicyGap gap) {
  switch (gap) {
    case PolicyGap::node_does_not_route:
      return fmt::format("runs on {}, which does not route; give that node routing, or drain it", replica.spec.node);
    case PolicyGap::old_agent:
      return fmt::format("runs on {}, whose agent is too old; upgrade Drover there, or drain it", replica.spec.node);
    case PolicyGap::engine_network:
      return engine_network_in_words(engine_network_of(state, state.revision_of(replica).needs));
    case PolicyGap::no_address:
      break;
  }
  return "was placed before its node could route; delete it, so that it is replaced";
}

void check_policy_limits(const State& state, const NetworkPolicy& policy, ValidationErrors& faults) {
  std::size_t terms = 0;
  std::set<std::string> namespace_selectors;
  for (const ObjectPtr& other : state.list(NetworkPolicy::info(), policy.meta.ns)) {
    ++terms;
    for (const PolicyRule* rule : other->as<NetworkPolicy>()->spec.rules_in_force()) {
      terms += 1 + rule->peers.size() + rule->ports.size();
      for (const PolicyPeer& peer : rule->peers) {
        if (peer.block) terms += peer.block->except.size();
        if (peer.namespaces) namespace_selectors.insert(encode(peer));
      }
    }
  }
  if (terms > most_policy_terms)
    faults.add("spec", fmt::format("the namespace would have {} policies, rules, peers and ports, and the limit is {}",
                                   terms, most_policy_terms));
  if (namespace_selectors.size() > most_namespace_selectors)
    faults.add("spec", fmt::format("the namespace would have {} different peers with a namespaceSelector, and the "
                                   "limit is {}",
                                   namespace_selectors.size(), most_namespace_selectors));
}

/// The template with the labels that its replicas get. Nothing if no more replicas will be made of it.
std::optional<Template> labelled_template_of(const Workload& workload) {
  if (workload.spec.is_manual()) return std::nullopt;
  Template whole = workload.spec.replica_template;
  whole.labels.emplace("app", workload.meta.name);
  return whole;
}

std::optional<Template> labelled_template_of(const Job& job) {
  if (job.status.has_ended()) return std::nullopt;
  Template whole = job.spec.replica_template;
  whole.labels.emplace("app", job.workload_name());
  return whole;
}

/// `Work` is Workload or Job.
template <class Work>
void check_selected_templates(const State& state, const NetworkPolicy& policy, ValidationErrors& faults) {
  for (const ObjectPtr& owner : state.list(Work::info(), policy.meta.ns)) {
    const std::optional<Template> whole = labelled_template_of(*owner->as<Work>());
    if (!whole || !policy.spec.selector.matches(whole->labels)) continue;
    const Needs needs = needs_of(*whole);
    if (const std::string_view network = engine_network_of(state, needs); !network.empty())
      faults.add("spec.podSelector",
                 fmt::format("it cannot be enforced: {} {}", owner->title(), engine_network_in_words(network)));
    if (whole->network_mode() == "host")
      faults.warn(
          "spec.podSelector",
          fmt::format("{} is on the host's network, where no policy applies, as in Kubernetes", owner->title()));
  }
}

template <class Work>
void check_template_under_policies(const State& state, const Work& work, ValidationErrors& faults) {
  if (!state.has_any(NetworkPolicy::info(), work.meta.ns)) return;
  const std::optional<Template> whole = labelled_template_of(work);
  if (!whole) return;
  const NetworkPolicy* policy = policy_selecting(state, work.meta.ns, whole->labels);
  const Needs needs = needs_of(*whole);
  if (const std::string_view network = engine_network_of(state, needs); policy != nullptr && !network.empty())
    faults.add("spec.template", fmt::format("{} selects it, and cannot be enforced: it {}", policy->title(),
                                            engine_network_in_words(network)));
}

}  // namespace

void check_policies_hold(const State& state, const NetworkPolicy& policy, ValidationErrors& faults) {
  check_policy_limits(state, policy, faults);
  if (faults.count() > 0) return;
  if (const auto gaps = gaps_in(state, policy); !gaps.empty()) {
    const auto& [replica, gap] = gaps.front();
    return faults.add("spec.podSelector", fmt::format("it cannot be enforced: {} {}", replica->title(),
                                                      gap_in_words(state, *replica, gap)));
  }
  const auto& nodes = state.nodes_by_load();
  if (!nodes.empty() &&
      std::ranges::none_of(nodes, [](const NodeView* view) { return enforces_policies(*view->node); }))
    return faults.add("spec",
                      "it cannot be enforced: that takes a node that routes and has this release's agent, and there "
                      "is none; drover get nodes -o wide shows their subnets and versions");
  check_selected_templates<Workload>(state, policy, faults);
  check_selected_templates<Job>(state, policy, faults);
}

void check_policies_hold(const State& state, const Replica& replica, ValidationErrors& faults) {
  if (!state.has_any(NetworkPolicy::info(), replica.meta.ns)) return;
  const NetworkPolicy* policy = policy_selecting(state, replica.meta.ns, policy_labels_of(state, replica));
  if (policy == nullptr || !replica.is_placed()) return;
  if (const std::optional<PolicyGap> gap = policy_gap_of(state, replica))
    faults.add("metadata.labels", fmt::format("{} selects them, and cannot be enforced: the replica {}",
                                              policy->title(), gap_in_words(state, replica, *gap)));
}

void check_policies_hold(const State& state, const Workload& workload, ValidationErrors& faults) {
  check_template_under_policies(state, workload, faults);
}

void check_policies_hold(const State& state, const Job& job, ValidationErrors& faults) {
  check_template_under_policies(state, job, faults);
}

void warn_of_lapsed_policies(Transaction& transaction, const Node& node) {
  const State& state = transaction.state();
  for (const ObjectPtr& policy : state.list(NetworkPolicy::info())) {
    for (const auto& [replica, gap] : gaps_in(state, *policy->as<NetworkPolicy>())) {
      if (replica->spec.node != node.meta.name) continue;
      record_event(transaction, *policy, Severity::warning, "NotEnforced",
                   fmt::format("{} {}", replica->title(), gap_in_words(state, *replica, gap)));
      break;
    }
  }
}

}  // namespace drover
