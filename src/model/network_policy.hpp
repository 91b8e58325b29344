#pragma once

#include "model/address.hpp"
#include "model/container.hpp"
#include "model/object.hpp"

namespace drover {

enum class LabelOperator : std::uint8_t { in, not_in, exists, does_not_exist };
constexpr std::array<std::string_view, 4> names_of(LabelOperator /*unused*/) {
  return {"In", "NotIn", "Exists", "DoesNotExist"};
}

struct LabelExpression {
  std::string key;
  LabelOperator relation = LabelOperator::in;
  Strings values;

  bool matches(const Labels& labels) const;
  static void describe(Fields<LabelExpression>& fields);
};

/// Kubernetes' selector. An empty one matches everything.
struct LabelSelector {
  Labels labels;
  std::vector<LabelExpression> expressions;

  bool matches(const Labels& candidate) const;
  /// The selector as `kubectl get -l` takes it.
  std::string text() const;
  static void describe(Fields<LabelSelector>& fields);
};

/// The addresses from `first` to `last`, both included. Unlike a Subnet it can hold them all.
struct AddressRange {
  Ipv4 first;
  Ipv4 last;

  bool contains(Ipv4 address) const { return first <= address && address <= last; }
  auto operator<=>(const AddressRange&) const = default;
  static void describe(Fields<AddressRange>& fields);
};

struct IpBlock {
  std::string cidr;
  Strings except;

  /// What is left of `cidr` without the exceptions, in order. An IPv6 block has none, as no replica has IPv6.
  std::vector<AddressRange> ranges() const;
  static void describe(Fields<IpBlock>& fields);
};

struct PolicyPeer {
  std::optional<LabelSelector> replicas;
  std::optional<LabelSelector> namespaces;
  std::optional<IpBlock> block;

  static void describe(Fields<PolicyPeer>& fields);
};

struct PolicyPort {
  Protocol protocol = Protocol::tcp;
  /// Empty for every port of the protocol.
  PortReference port;
  std::int64_t end_port = 0;

  bool is_named() const { return !port.text.empty() && !parse_integer(port.text); }
  static void describe(Fields<PolicyPort>& fields);
};

/// A rule allows what matches one of its peers and one of its ports. An empty list matches everything.
struct PolicyRule {
  std::vector<PolicyPeer> peers;
  std::vector<PolicyPort> ports;
};

struct IngressRule : PolicyRule {
  static void describe(Fields<IngressRule>& fields);
};

struct EgressRule : PolicyRule {
  static void describe(Fields<EgressRule>& fields);
};

enum class PolicyType : std::uint8_t { ingress, egress };
constexpr std::array<std::string_view, 2> names_of(PolicyType /*unused*/) { return {"Ingress", "Egress"}; }

struct NetworkPolicySpec {
  LabelSelector selector;
  std::vector<PolicyType> types;
  std::vector<IngressRule> ingress;
  std::vector<EgressRule> egress;

  /// Whether the selected replicas are isolated in this direction, with Kubernetes' default for `policyTypes`.
  bool isolates(PolicyType direction) const;
  /// The rules of the directions that it isolates.
  std::vector<const PolicyRule*> rules_in_force() const;
  static void describe(Fields<NetworkPolicySpec>& fields);
};

/// Kubernetes' kind, with its group and its fields, so that its manifests and its clients work unchanged.
struct NetworkPolicy : Resource<NetworkPolicy> {
  NetworkPolicySpec spec;

  static const Kind& info();
  static void describe(Fields<NetworkPolicy>& fields);
};

}  // namespace drover
