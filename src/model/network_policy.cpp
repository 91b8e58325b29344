#include "model/network_policy.hpp"

#include <arpa/inet.h>

namespace drover {
namespace {

/// A block of either family, as Kubernetes takes it: bits after the prefix are allowed, and mean nothing.
struct Cidr {
  bool is_ipv6 = false;
  std::array<std::uint8_t, 16> bytes{};
  std::int64_t prefix = 0;

  bool bit(std::int64_t index) const { return ((bytes.at(index / 8) >> (7 - index % 8)) & 1) != 0; }

  bool strictly_contains(const Cidr& inner) const {
    if (is_ipv6 != inner.is_ipv6 || prefix >= inner.prefix) return false;
    for (std::int64_t i = 0; i < prefix; ++i) {
      if (bit(i) != inner.bit(i)) return false;
    }
    return true;
  }

  /// For an IPv4 block.
  AddressRange range() const {
    AddressRange whole;
    for (std::int64_t i = 0; i < 32; ++i) {
      whole.first.bits = whole.first.bits * 2 + (i < prefix && bit(i) ? 1 : 0);
      whole.last.bits = whole.last.bits * 2 + (i >= prefix || bit(i) ? 1 : 0);
    }
    return whole;
  }
};

std::optional<Cidr> parse_cidr(std::string_view text) {
  const auto [address, length] = cut(text, '/').value_or(std::pair("", ""));
  Cidr cidr{.is_ipv6 = cut(address, ':').has_value(), .prefix = parse_integer(length).value_or(-1)};
  if (cut(text, '\0') || cidr.prefix < 0 || cidr.prefix > (cidr.is_ipv6 ? 128 : 32) ||
      ::inet_pton(cidr.is_ipv6 ? AF_INET6 : AF_INET, std::string(address).c_str(), cidr.bytes.data()) != 1)
    return std::nullopt;
  return cidr;
}

void check_ip_block(const IpBlock& block, ValidationErrors& faults) {
  const auto complain = [&](std::string_view field, const std::string& text) {
    faults.add(field, quote(text) + " is not a range of addresses; write one like 192.0.2.0/24");
  };
  const std::optional<Cidr> whole = parse_cidr(block.cidr);
  if (!whole) return complain("cidr", block.cidr);
  for (std::size_t i = 0; i < block.except.size(); ++i) {
    const std::string field = fmt::format("except[{}]", i);
    const std::optional<Cidr> part = parse_cidr(block.except[i]);
    if (!part) {
      complain(field, block.except[i]);
    } else if (!whole->strictly_contains(*part)) {
      faults.add(field, fmt::format("{} must be a smaller range inside {}", block.except[i], block.cidr));
    }
  }
}

void check_label_expression(const LabelExpression& expression, ValidationErrors& faults) {
  const bool takes_values = expression.relation == LabelOperator::in || expression.relation == LabelOperator::not_in;
  if (takes_values == expression.values.empty())
    faults.add("values",
               fmt::format("{} takes {}", name_of(expression.relation), takes_values ? "one or more" : "none"));
  for (const std::string& value : expression.values) {
    if (const FieldError objection = check_label_value(value)) faults.add("values", *objection);
  }
}

void check_policy_peer(const PolicyPeer& peer, ValidationErrors& faults) {
  const bool has_selector = peer.replicas || peer.namespaces;
  if (peer.block && has_selector) faults.add("ipBlock", "it cannot go with a selector; make it an item of its own");
  if (!peer.block && !has_selector) faults.add("give podSelector, namespaceSelector or ipBlock");
}

void check_policy_port(const PolicyPort& port, ValidationErrors& faults) {
  const std::optional<std::int64_t> number = parse_integer(port.port.text);
  if (number && (*number < 1 || *number > 65535)) faults.add("port", "it must be from 1 to 65535");
  if (const FieldError objection = port.is_named() ? check_short_name(port.port.text) : FieldError())
    faults.add("port", *objection);
  if (port.end_port == 0) return;
  if (!number) return faults.add("endPort", "it needs a port that is a number");
  if (port.end_port < *number) faults.add("endPort", fmt::format("it is below the port {}", *number));
}

void warn_of_idle_rules(const NetworkPolicySpec& spec, ValidationErrors& faults) {
  if (!spec.ingress.empty() && !spec.isolates(PolicyType::ingress))
    faults.warn("ingress", "it has no effect, since policyTypes lacks Ingress");
  if (!spec.egress.empty() && !spec.isolates(PolicyType::egress))
    faults.warn("egress", "it has no effect, since policyTypes lacks Egress");
}

}  // namespace

bool LabelExpression::matches(const Labels& labels) const {
  const std::string* value = lookup(labels, key);
  const bool is_there = value != nullptr && (values.empty() || std::ranges::count(values, *value) > 0);
  return is_there == (relation == LabelOperator::in || relation == LabelOperator::exists);
}

void LabelExpression::describe(Fields<LabelExpression>& fields) {
  fields.add("key", &LabelExpression::key, "The label.").required().check(check_label_key);
  fields.add("operator", &LabelExpression::relation, "`NotIn` also matches where the label is missing.").required();
  fields.add("values", &LabelExpression::values, "For `In` and `NotIn`.");
  fields.rule(check_label_expression);
}

bool LabelSelector::matches(const Labels& candidate) const {
  return std::ranges::includes(candidate, labels) &&
         std::ranges::all_of(expressions, [&](const LabelExpression& one) { return one.matches(candidate); });
}

std::string LabelSelector::text() const {
  Strings terms;
  for (const auto& [key, value] : labels) terms.push_back(fmt::format("{}={}", key, value));
  for (const LabelExpression& one : expressions) {
    if (one.values.empty()) {
      terms.push_back((one.relation == LabelOperator::exists ? "" : "!") + one.key);
    } else {
      terms.push_back(fmt::format("{} {} ({})", one.key, lowercase(name_of(one.relation)), join(one.values, ",")));
    }
  }
  return join(terms, ",");
}

void LabelSelector::describe(Fields<LabelSelector>& fields) {
  fields.add("matchLabels", &LabelSelector::labels, "All these labels must be there.").check(check_labels);
  fields.add("matchExpressions", &LabelSelector::expressions, "All these must hold.");
}

void AddressRange::describe(Fields<AddressRange>& fields) {
  fields.add("first", &AddressRange::first);
  fields.add("last", &AddressRange::last);
}

std::vector<AddressRange> IpBlock::ranges() const {
  const std::optional<Cidr> whole = parse_cidr(cidr);
  if (!whole || whole->is_ipv6) return {};
  std::vector<AddressRange> holes;
  for (const std::string& text : except) {
    if (const std::optional<Cidr> hole = parse_cidr(text)) holes.push_back(hole->range());
  }
  std::ranges::sort(holes);
  const AddressRange all = whole->range();
  std::vector<AddressRange> left;
  // Wider than an address, since it may pass the last one.
  std::uint64_t next = all.first.bits;
  for (const AddressRange& hole : holes) {
    if (next < hole.first.bits) left.push_back({{static_cast<std::uint32_t>(next)}, {hole.first.bits - 1}});
    next = std::max(next, std::uint64_t{hole.last.bits} + 1);
  }
  if (next <= all.last.bits) left.push_back({{static_cast<std::uint32_t>(next)}, all.last});
  return left;
}

void IpBlock::describe(Fields<IpBlock>& fields) {
  fields.add("cidr", &IpBlock::cidr, "A range of addresses, such as `192.0.2.0/24`.").required();
  fields.add("except", &IpBlock::except, "Ranges inside it that are left out.");
  fields.rule(check_ip_block);
}

void PolicyPeer::describe(Fields<PolicyPeer>& fields) {
  fields.add("podSelector", &PolicyPeer::replicas, "Replicas, by their labels. Default: all of those namespaces.");
  fields.add("namespaceSelector", &PolicyPeer::namespaces, "Namespaces, by their labels. Default: the policy's own.");
  fields.add("ipBlock", &PolicyPeer::block, "Addresses, in place of the selectors.");
  fields.rule(check_policy_peer);
}

void PolicyPort::describe(Fields<PolicyPort>& fields) {
  fields.add("protocol", &PolicyPort::protocol, "What it carries.").pinned();
  fields.add("port", &PolicyPort::port, "The receiver's own port, by number or by name. Default: all.");
  fields.add("endPort", &PolicyPort::end_port, "The last of a range that starts at `port`.").range(1, 65535);
  fields.rule(check_policy_port);
}

void IngressRule::describe(Fields<IngressRule>& fields) {
  fields.add<std::vector<PolicyPeer>>("from", &IngressRule::peers, "Who may connect. Default: anyone.");
  fields.add<std::vector<PolicyPort>>("ports", &IngressRule::ports, "To which ports. Default: all, of any protocol.");
}

void EgressRule::describe(Fields<EgressRule>& fields) {
  fields.add<std::vector<PolicyPeer>>("to", &EgressRule::peers, "Where they may connect to. Default: anywhere.");
  fields.add<std::vector<PolicyPort>>("ports", &EgressRule::ports, "To which ports. Default: all, of any protocol.");
}

bool NetworkPolicySpec::isolates(PolicyType direction) const {
  if (types.empty()) return direction == PolicyType::ingress || !egress.empty();
  return std::ranges::count(types, direction) > 0;
}

std::vector<const PolicyRule*> NetworkPolicySpec::rules_in_force() const {
  std::vector<const PolicyRule*> rules;
  if (isolates(PolicyType::ingress)) {
    for (const PolicyRule& rule : ingress) rules.push_back(&rule);
  }
  if (isolates(PolicyType::egress)) {
    for (const PolicyRule& rule : egress) rules.push_back(&rule);
  }
  return rules;
}

void NetworkPolicySpec::describe(Fields<NetworkPolicySpec>& fields) {
  fields.add("podSelector", &NetworkPolicySpec::selector, "The replicas of its namespace that it is for. Default: all.")
      .always();
  fields.add("policyTypes", &NetworkPolicySpec::types,
             "The directions in which those are isolated. Default: `Ingress`, and `Egress` if it has egress rules.");
  fields.add("ingress", &NetworkPolicySpec::ingress, "The connections that they may receive.");
  fields.add("egress", &NetworkPolicySpec::egress, "The connections that they may make.");
  fields.rule(warn_of_idle_rules);
}

const Kind& NetworkPolicy::info() {
  static const Kind kind{"networking.k8s.io",
                         "v1",
                         "NetworkPolicy",
                         "networkpolicies",
                         {"netpol"},
                         true,
                         "The connections that some replicas may receive and make, as in Kubernetes.",
                         make};
  return kind;
}

void NetworkPolicy::describe(Fields<NetworkPolicy>& fields) {
  fields.add("spec", &NetworkPolicy::spec, "What you want.").required();
}

}  // namespace drover
