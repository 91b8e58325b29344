#include "state/policies.hpp"

#include "lifecycle/state.hpp"
#include "model/annotations.hpp"
#include "state/indexes/networks.hpp"

namespace drover {
namespace {

void add_job_labels(const Job* job, Labels& labels) {
  if (job == nullptr) return;
  if (const std::string* inherited = lookup(job->meta.annotations, policy_labels_annotation)) {
    for (const std::string_view pair : split(*inherited, ',')) {
      if (const auto halves = cut(pair, '=')) labels[std::string(halves->first)] = halves->second;
    }
  }
  labels.emplace("job-name", job->meta.name);
  labels.emplace("batch.kubernetes.io/job-name", job->meta.name);
}

void add_ordinal_labels(const std::string& replica, std::int64_t ordinal, Labels& labels) {
  labels.emplace("statefulset.kubernetes.io/pod-name", replica);
  labels.emplace("apps.kubernetes.io/pod-index", std::to_string(ordinal));
}

}  // namespace

Labels policy_labels_of(const State& state, const Replica& replica) {
  Labels labels = *replica.meta.labels;
  const Workload* owner = state.owner_of(replica);
  if (owner == nullptr) return labels;
  if (owner->spec.is_ordinal()) add_ordinal_labels(replica.meta.name, replica.ordinal(), labels);
  add_job_labels(state.job_of(*owner), labels);
  return labels;
}

Labels policy_labels_of(const Namespace& ns) {
  Labels labels = *ns.meta.labels;
  labels["kubernetes.io/metadata.name"] = ns.meta.name;
  return labels;
}

const NetworkPolicy* policy_selecting(const State& state, std::string_view ns, const Labels& labels) {
  for (const ObjectPtr& object : state.list(NetworkPolicy::info(), ns)) {
    if (const auto* policy = object->as<NetworkPolicy>(); policy->spec.selector.matches(labels)) return policy;
  }
  return nullptr;
}

const NetworkPolicy* policy_for_new_replicas(const State& state, const Workload* workload,
                                             const RevisionView& revision) {
  const std::string& ns = revision.revision->meta.ns;
  if (revision.needs.network_attachments.empty() || !state.has_any(NetworkPolicy::info(), ns)) return nullptr;
  Labels labels = revision.revision->spec.replica_template.labels;
  if (workload != nullptr) add_job_labels(state.job_of(*workload), labels);
  if (workload == nullptr || !workload->spec.is_ordinal()) return policy_selecting(state, ns, labels);
  // Placement treats a workload's replicas alike, so a policy for one of the names counts for all.
  const std::int64_t count = std::max<std::int64_t>(workload->spec.unbounded(0), 1);
  for (std::int64_t ordinal = 0; ordinal < count; ++ordinal) {
    Labels own = labels;
    add_ordinal_labels(fmt::format("{}-{}", workload->meta.name, ordinal), ordinal, own);
    if (const NetworkPolicy* policy = policy_selecting(state, ns, own)) return policy;
  }
  return nullptr;
}

bool is_subject_to_policies(const State& state, const Replica& replica) {
  return holds_room(replica) && !state.revision_of(replica).needs.network_attachments.empty();
}

std::vector<const Replica*> replicas_under(const State& state, const NetworkPolicy& policy) {
  std::vector<const Replica*> replicas;
  for (const Replica* replica : state.view<Replica>(policy.meta.ns)) {
    if (is_subject_to_policies(state, *replica) && policy.spec.selector.matches(policy_labels_of(state, *replica)))
      replicas.push_back(replica);
  }
  return replicas;
}

bool enforces_policies(const Node& node) {
  // A simulated node carries no traffic, and stands in for one that routes.
  if (node.is_simulated()) return true;
  return node.is_routed() && !node.is_outdated();
}

std::string_view engine_network_of(const State& state, const Needs& needs) {
  for (const auto& [name, aliases] : needs.network_attachments) {
    const Network* network = state.index<NetworkIndex>().called(name);
    if (name != default_network && (network == nullptr || !network->spec.spans_nodes())) return name;
  }
  return {};
}

std::optional<PolicyGap> policy_gap_of(const State& state, const Replica& replica) {
  const Needs& needs = state.revision_of(replica).needs;
  const auto* node = state.get<Node>("", replica.spec.node);
  if (node == nullptr || node->is_simulated() || needs.network_attachments.empty()) return std::nullopt;
  if (!node->is_routed()) return PolicyGap::node_does_not_route;
  if (!enforces_policies(*node)) return PolicyGap::old_agent;
  if (!engine_network_of(state, needs).empty()) return PolicyGap::engine_network;
  if (!replica.spec.address) return PolicyGap::no_address;
  return std::nullopt;
}

std::vector<std::pair<const Replica*, PolicyGap>> gaps_in(const State& state, const NetworkPolicy& policy) {
  std::vector<std::pair<const Replica*, PolicyGap>> gaps;
  for (const Replica* replica : replicas_under(state, policy)) {
    if (const std::optional<PolicyGap> gap = policy_gap_of(state, *replica)) gaps.emplace_back(replica, *gap);
  }
  return gaps;
}

}  // namespace drover
