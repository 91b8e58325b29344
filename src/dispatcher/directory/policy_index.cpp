#include "dispatcher/directory/policy_index.hpp"

#include "base/encoding.hpp"
#include "lifecycle/state.hpp"
#include "state/policies.hpp"

namespace drover {
namespace {

/// A pod that Kubernetes clusters commonly have, and whose work each node does itself here. Policies that select it
/// mean that work.
struct SystemPod {
  std::string_view ns;
  std::string_view name;
};

constexpr std::array dns_pods{SystemPod{"kube-system", "kube-dns"}, SystemPod{"kube-system", "coredns"},
                              SystemPod{"kube-system", "node-local-dns"}};
constexpr std::array ingress_pods{SystemPod{"ingress-nginx", "ingress-nginx"}, SystemPod{"traefik", "traefik"},
                                  SystemPod{"kube-system", "traefik"}};
constexpr std::int64_t dns_port = 53;

bool selects_system_pod(const PolicyPeer& peer, std::span<const SystemPod> pods, const Labels& further_labels) {
  return std::ranges::any_of(pods, [&](const SystemPod& pod) {
    const Labels of_namespace{{"kubernetes.io/metadata.name", std::string(pod.ns)}, {"name", std::string(pod.ns)}};
    Labels of_pod = further_labels;
    for (const char* key : {"k8s-app", "app.kubernetes.io/name"}) of_pod[key] = pod.name;
    return peer.namespaces && peer.namespaces->matches(of_namespace) &&
           peer.replicas.value_or(LabelSelector()).matches(of_pod);
  });
}

/// Whether the range has addresses of the sort that a cluster's DNS has: private or link-local ones.
bool has_private_addresses(const AddressRange& range) {
  return std::ranges::any_of(
      std::array{"10.0.0.0/8", "100.64.0.0/10", "169.254.20.0/24", "172.16.0.0/12", "192.168.0.0/16"},
      [&](const char* cidr) {
        const AddressRange block = IpBlock{cidr}.ranges().front();
        return range.first <= block.last && block.first <= range.last;
      });
}

bool covers_dns_port(const PolicyPort& port) {
  if (port.is_named()) return port.port.text == (port.protocol == Protocol::udp ? "dns" : "dns-tcp");
  const std::optional<std::int64_t> first = parse_integer(port.port.text);
  return !first || (*first <= dns_port && dns_port <= std::max(*first, port.end_port));
}

/// The address that the rule's author had for DNS is not known. So an `ipBlock` counts if it could hold that address
/// and the rule is plainly about DNS, or if it holds every address.
std::vector<Protocol> dns_protocols_of(const PolicyRule& rule, const std::vector<AddressRange>& ranges) {
  const auto is_dns = [](const PolicyPeer& peer) { return selects_system_pod(peer, dns_pods, {}); };
  const bool names_port =
      std::ranges::any_of(rule.ports, [](const PolicyPort& port) { return parse_integer(port.port.text) == dns_port; });
  const bool reaches_dns = rule.peers.empty() || std::ranges::any_of(rule.peers, is_dns) ||
                           std::ranges::count(ranges, IpBlock{"0.0.0.0/0"}.ranges().front()) > 0 ||
                           (names_port && std::ranges::any_of(ranges, has_private_addresses));
  std::vector<Protocol> protocols;
  for (const Protocol protocol : {Protocol::tcp, Protocol::udp}) {
    const auto allows = [protocol](const PolicyPort& port) {
      return port.protocol == protocol && covers_dns_port(port);
    };
    if (reaches_dns && (rule.ports.empty() || std::ranges::any_of(rule.ports, allows))) protocols.push_back(protocol);
  }
  return protocols;
}

/// Equal selectors share a group, so that a replica is not listed once for each policy.
std::string group_of(std::string_view ns, const PolicyPeer& peer) {
  return short_hash(qualified(peer.namespaces ? "" : ns, encode(peer)), 32);
}

wire::PolicyRuleEntry rule_entry_for(std::string_view ns, const PolicyRule& rule, PolicyType direction) {
  wire::PolicyRuleEntry entry{.has_any_peer = rule.peers.empty(), .ports = rule.ports};
  for (const PolicyPeer& peer : rule.peers) {
    if (peer.block) {
      std::ranges::copy(peer.block->ranges(), std::back_inserter(entry.ranges));
      continue;
    }
    entry.groups.push_back(group_of(ns, peer));
    if (direction == PolicyType::ingress)
      entry.admits_proxy |= selects_system_pod(peer, ingress_pods, {{"app.kubernetes.io/component", "controller"}});
  }
  if (direction == PolicyType::egress) entry.dns = dns_protocols_of(rule, entry.ranges);
  return entry;
}

std::vector<wire::HostPortEntry> host_port_entries(const Needs& needs) {
  std::vector<wire::HostPortEntry> entries;
  for (const HostPort& port : needs.ports) {
    const Result<Ipv4> address = port.address.empty() ? Ipv4() : Ipv4::parse(port.address);
    if (!address || !is_among(port.protocol, "tcp udp") || port.number < 1 || port.number > 65535 || port.inner < 1 ||
        port.inner > 65535)
      continue;
    entries.push_back({port.protocol == "udp" ? Protocol::udp : Protocol::tcp, *address, port.number, port.inner});
  }
  return entries;
}

}  // namespace

wire::PolicyEntry policy_entry_for(const NetworkPolicy& policy) {
  const auto entries_for = [&](const auto& rules, PolicyType direction) {
    std::vector<wire::PolicyRuleEntry> entries;
    entries.reserve(rules.size());
    for (const PolicyRule& rule : rules) entries.push_back(rule_entry_for(policy.meta.ns, rule, direction));
    return entries;
  };
  wire::PolicyEntry entry{group_of(policy.meta.ns, {policy.spec.selector})};
  if (policy.spec.isolates(PolicyType::ingress)) entry.ingress = entries_for(policy.spec.ingress, PolicyType::ingress);
  if (policy.spec.isolates(PolicyType::egress)) entry.egress = entries_for(policy.spec.egress, PolicyType::egress);
  return entry;
}

PolicyIndex::PolicyIndex(const State& state) {
  for (const ObjectPtr& object : state.list(NetworkPolicy::info())) {
    const std::string& ns = object->meta.ns;
    const NetworkPolicySpec& spec = object->as<NetworkPolicy>()->spec;
    within_[ns][group_of(ns, {spec.selector})] = spec.selector;
    for (const PolicyRule* rule : spec.rules_in_force()) add_rule(ns, *rule);
  }
}

void PolicyIndex::add_rule(const std::string& ns, const PolicyRule& rule) {
  for (const PolicyPeer& peer : rule.peers) {
    if (peer.namespaces) {
      across_[group_of(ns, peer)] = peer;
    } else if (peer.replicas) {
      within_[ns][group_of(ns, peer)] = *peer.replicas;
    }
  }
  for (const PolicyPort& port : rule.ports) {
    if (port.is_named()) port_names_.insert(wire::named_port_key(port.protocol, port.port.text));
  }
}

Boxed<wire::PolicyTraits> PolicyIndex::traits_of(const State& state, const Replica& replica) const {
  Boxed<wire::PolicyTraits> traits;
  const auto* ns = state.get<Namespace>("", replica.meta.ns);
  if (within_.empty() || !replica.spec.address || ns == nullptr) return traits;
  const Labels labels = policy_labels_of(state, replica);
  const RevisionView& revision = state.revision_of(replica);
  if (const NameMap<LabelSelector>* own = lookup(within_, replica.meta.ns)) {
    for (const auto& [group, selector] : *own) {
      if (selector.matches(labels)) traits.ensure().groups.push_back(group);
    }
  }
  if (traits && may_be_running(replica)) traits->host_ports = host_port_entries(revision.needs);
  const Labels of_namespace = policy_labels_of(*ns);
  for (const auto& [group, peer] : across_) {
    if (peer.namespaces && peer.namespaces->matches(of_namespace) && (!peer.replicas || peer.replicas->matches(labels)))
      traits.ensure().groups.push_back(group);
  }
  for (const Container& container : revision.revision->spec.replica_template.containers) {
    for (const Port& port : container.ports) {
      if (const std::string key = wire::named_port_key(port.protocol, port.name); port_names_.contains(key))
        traits.ensure().ports[key] = port.container_port;
    }
  }
  return traits;
}

bool PolicyIndex::is_same_across_namespaces(const PolicyIndex& other) const {
  return same(across_, other.across_) && port_names_ == other.port_names_;
}

}  // namespace drover
