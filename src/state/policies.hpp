#pragma once

#include "model/config.hpp"
#include "model/network_policy.hpp"
#include "state/state.hpp"

namespace drover {

/// The labels by which NetworkPolicies select a replica: its own, and those that Kubernetes would add to its pod.
Labels policy_labels_of(const State& state, const Replica& replica);
/// The same for a namespace.
Labels policy_labels_of(const Namespace& ns);

/// The first policy of the namespace that is for replicas with these labels, or null.
const NetworkPolicy* policy_selecting(const State& state, std::string_view ns, const Labels& labels);
/// The same for the replicas that are yet to be made of a revision. `workload` is null for those that have no owner.
const NetworkPolicy* policy_for_new_replicas(const State& state, const Workload* workload,
                                             const RevisionView& revision);
/// Whether the replica is placed, and is on some network but the host's.
bool is_subject_to_policies(const State& state, const Replica& replica);
/// Of those replicas, the ones that the policy is for.
std::vector<const Replica*> replicas_under(const State& state, const NetworkPolicy& policy);

bool enforces_policies(const Node& node);
/// One of the template's networks that only an engine has, or nothing. Traffic there does not pass Drover's rules.
std::string_view engine_network_of(const State& state, const Needs& needs);

/// Why a policy would not hold for a replica.
enum class PolicyGap : std::uint8_t { node_does_not_route, old_agent, engine_network, no_address };
/// For a placed replica.
std::optional<PolicyGap> policy_gap_of(const State& state, const Replica& replica);
/// The replicas that the policy is for and does not hold for, each with the reason.
std::vector<std::pair<const Replica*, PolicyGap>> gaps_in(const State& state, const NetworkPolicy& policy);

}  // namespace drover
