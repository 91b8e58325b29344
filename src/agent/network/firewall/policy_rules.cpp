#include "agent/network/firewall/policy_rules.hpp"

#include "base/encoding.hpp"

namespace drover {
namespace {

using RuleEntries = std::vector<wire::PolicyRuleEntry>;

/// The ways of a connection that are checked, each through a map from the isolated replica's address to a chain.
enum class Passage : std::uint8_t { ingress, from_node, egress, to_dns };
constexpr std::array<std::string_view, 4> names_of(Passage /*unused*/) {
  return {"policy_ingress", "policy_from_node", "policy_egress", "policy_to_dns"};
}

class PolicyWriter {
 public:
  PolicyWriter(const Topology& topology, NftTable& table) : topology_(topology), table_(table) {}

  void write() {
    for (const auto& [key, policy] : topology_.directory.policies)
      policies_by_group_[policy->group].push_back(&*policy);
    add_policy_hooks();
    for (const auto& [uid, member] : topology_.directory.members) {
      if (member->traits && member->address) isolate(*member);
    }
    // Only now is it known which sets the rules refer to.
    for (const auto& [uid, member] : topology_.directory.members) {
      if (member->traits && member->address) enter_in_sets(*member);
    }
  }

 private:
  static std::string group_set(std::string_view group) { return fmt::format("group_{}", group); }
  static std::string port_set(std::string_view key) { return fmt::format("port_{}", short_hash(key, 32)); }

  void add_policy_hooks() {
    for (const std::string_view map : names_of(Passage())) table_.sets[std::string(map)] = {"ipv4_addr : verdict"};
    NftTable::Set& enforcing = table_.sets["enforcing_gateways"] = {"ipv4_addr"};
    NftTable::Set& old = table_.sets["old_gateways"] = {"ipv4_addr"};
    for (const auto& [name, peer] : topology_.directory.peers) {
      NftTable::Set& gateways = peer->ignores_policies ? old : enforcing;
      gateways.elements[gateway_of(peer->subnet).text()];
    }

    const std::string replies = "ct state established,related accept";
    const std::string to_itself = "ip saddr . ip daddr @hairpins accept";
    const std::string from_bridge = "iifname " + quote(bridge_name);
    const std::string egress = from_bridge + " ip saddr vmap @policy_egress";
    table_.chains["policy_forward_egress"] = {"filter hook forward priority -30", {replies, to_itself, egress}};
    Strings ingress{replies, to_itself};
    // Another node has put its own address in place of the client's, after it checked the client.
    for (const std::string& tunnel : tunnel_patterns())
      ingress.push_back(fmt::format("iifname {} ip saddr @enforcing_gateways accept", tunnel));
    ingress.emplace_back("ip daddr vmap @policy_ingress");
    table_.chains["policy_forward_ingress"] = {"filter hook forward priority -20", std::move(ingress)};
    table_.chains["policy_input"] = {
        "filter hook input priority -20",
        {replies,
         fmt::format("{} ip daddr {} meta l4proto {{ tcp, udp }} th dport @resolver_ports ip saddr vmap @policy_to_dns",
                     from_bridge, topology_.gateway().text()),
         egress}};
    // What a node sends straight to a replica of its own is not checked, so that probes work.
    table_.chains["policy_output"] = {
        "filter hook output priority -20",
        {replies, "ct status dnat ip daddr vmap @policy_from_node",
         fmt::format("ip daddr != {} ip daddr vmap @policy_from_node", topology_.self.subnet.text())}};
    table_.chains["policy_host_ports"] = {"nat hook prerouting priority -105"};
  }

  /// Chains are named for their rules, so replicas and policies with the same rules share one.
  std::string chain_of(Strings rules) {
    std::string name = "policy_" + short_hash(join(rules, "\n"), 32);
    table_.chains.try_emplace(name, NftTable::Chain{"", std::move(rules)});
    return name;
  }

  /// The verdict for a packet that matches one of a rule's peers.
  std::string verdict_for(const std::vector<PolicyPort>& ports) {
    if (ports.empty()) return "accept";
    Strings rules;
    for (const PolicyPort& port : ports) {
      std::string rule = "meta l4proto " + lowercase(name_of(port.protocol));
      if (port.is_named()) {
        const std::string set = port_set(wire::named_port_key(port.protocol, port.port.text));
        table_.sets.try_emplace(set, NftTable::Set{"ipv4_addr . inet_service"});
        rule += " ip daddr . th dport @" + set;
      } else if (const std::optional<std::int64_t> first = parse_integer(port.port.text)) {
        rule += fmt::format(" th dport >= {} th dport <= {}", *first, std::max(*first, port.end_port));
      }
      rules.push_back(rule + " accept");
    }
    return "jump " + chain_of(std::move(rules));
  }

  /// The conditions under which a packet matches one of the rule's peers, one for each.
  Strings peer_conditions(const wire::PolicyRuleEntry& rule, Passage passage) {
    if (rule.has_any_peer) return {""};
    if (passage == Passage::from_node) {
      const auto has_node = [&](const AddressRange& range) { return range.contains(topology_.self.address); };
      return rule.admits_proxy || std::ranges::any_of(rule.ranges, has_node) ? Strings{""} : Strings();
    }
    const std::string_view peer = passage == Passage::ingress ? "ip saddr" : "ip daddr";
    Strings conditions;
    for (const std::string& group : rule.groups) {
      table_.sets.try_emplace(group_set(group), NftTable::Set{"ipv4_addr"});
      conditions.push_back(fmt::format("{} @{}", peer, group_set(group)));
    }
    // Behind the address of a node that checks nothing there may be any client.
    const std::string_view known = passage == Passage::ingress ? " ip saddr != @old_gateways" : "";
    for (const AddressRange& range : rule.ranges)
      conditions.push_back(fmt::format("{0} >= {1} {0} <= {2}{3}", peer, range.first.text(), range.last.text(), known));
    return conditions;
  }

  /// A chain that accepts what one policy allows, and returns otherwise.
  const std::string& allowing_chain(const RuleEntries& entries, Passage passage) {
    std::string& chain = allowing_chains_[{&entries, passage}];
    if (!chain.empty()) return chain;
    Strings rules;
    for (const wire::PolicyRuleEntry& entry : entries) {
      if (passage == Passage::to_dns) {
        for (const Protocol protocol : entry.dns)
          rules.push_back(fmt::format("meta l4proto {} accept", lowercase(name_of(protocol))));
        continue;
      }
      const std::string verdict = verdict_for(entry.ports);
      for (const std::string& condition : peer_conditions(entry, passage))
        rules.push_back(fmt::format("{} {}", condition, verdict));
    }
    return chain = chain_of(std::move(rules));
  }

  /// Has a passage of the replica drop what none of its policies allows.
  void guard_passage(const wire::Member& member, const std::vector<const RuleEntries*>& policies, Passage passage) {
    if (policies.empty()) return;
    std::string& chain = isolating_chains_[{policies, passage}];
    if (chain.empty()) {
      Strings rules;
      for (const RuleEntries* entries : policies) rules.push_back("jump " + allowing_chain(*entries, passage));
      rules.emplace_back("drop");
      chain = chain_of(std::move(rules));
    }
    table_.sets[std::string(name_of(passage))].elements[member.address.text()] = "goto " + chain;
  }

  void isolate(const wire::Member& member) {
    std::vector<const RuleEntries*> ingress;
    std::vector<const RuleEntries*> egress;
    for (const std::string& group : member.traits->groups) {
      const auto* policies = lookup(policies_by_group_, group);
      if (policies == nullptr) continue;
      for (const wire::PolicyEntry* policy : *policies) {
        if (const auto& rules = policy->ingress) ingress.push_back(&*rules);
        if (const auto& rules = policy->egress) egress.push_back(&*rules);
      }
    }
    guard_passage(member, ingress, Passage::ingress);
    guard_passage(member, ingress, Passage::from_node);
    if (!topology_.self.subnet.contains(member.address)) return;
    guard_passage(member, egress, Passage::egress);
    guard_passage(member, egress, Passage::to_dns);
    if (!ingress.empty()) forward_host_ports(member);
  }

  /// The engine would pass a neighbour's connection to a host port through a program of its own, and the replica would
  /// take it for one from its node.
  void forward_host_ports(const wire::Member& member) {
    for (const wire::HostPortEntry& port : member.traits->host_ports) {
      table_.chains["policy_host_ports"].rules.push_back(fmt::format(
          "iifname {0} ip saddr != {1} ip saddr != @confined {2} {3} dport {4} dnat to {1}:{5}", quote(bridge_name),
          member.address.text(), port.address ? "ip daddr " + port.address.text() : "fib daddr type local",
          lowercase(name_of(port.protocol)), port.number, port.inner));
    }
  }

  void enter_in_sets(const wire::Member& member) {
    for (const std::string& group : member.traits->groups) {
      if (NftTable::Set* set = lookup(table_.sets, group_set(group))) set->elements[member.address.text()];
    }
    for (const auto& [key, number] : member.traits->ports) {
      if (NftTable::Set* set = lookup(table_.sets, port_set(key)))
        set->elements[fmt::format("{} . {}", member.address.text(), number)];
    }
  }

  const Topology& topology_;
  NftTable& table_;
  NameMap<std::vector<const wire::PolicyEntry*>> policies_by_group_;
  std::map<std::pair<const RuleEntries*, Passage>, std::string> allowing_chains_;
  std::map<std::pair<std::vector<const RuleEntries*>, Passage>, std::string> isolating_chains_;
};

}  // namespace

void add_policy_rules(const Topology& topology, NftTable& table) {
  if (!topology.directory.policies.empty()) PolicyWriter(topology, table).write();
}

}  // namespace drover
