#pragma once

#include <set>

#include "state/state.hpp"
#include "wire/policy.hpp"

namespace drover {

/// A NetworkPolicy as nodes are told it.
wire::PolicyEntry policy_entry_for(const NetworkPolicy& policy);

/// The selectors and port names of all NetworkPolicies at one time, to tell which of them a replica matches.
class PolicyIndex {
 public:
  PolicyIndex() = default;
  explicit PolicyIndex(const State& state);

  /// Null if no policy refers to the replica.
  Boxed<wire::PolicyTraits> traits_of(const State& state, const Replica& replica) const;
  /// Whether the two differ only for the namespaces whose own policies differ.
  bool is_same_across_namespaces(const PolicyIndex& other) const;

 private:
  void add_rule(const std::string& ns, const PolicyRule& rule);

  /// By namespace and then by group: the selectors that look only at that namespace.
  NameMap<NameMap<LabelSelector>> within_;
  /// By group: the peers with a `namespaceSelector`.
  NameMap<PolicyPeer> across_;
  /// By `named_port_key`.
  std::set<std::string> port_names_;
};

}  // namespace drover
