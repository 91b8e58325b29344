#include "agent/network/firewall/rules.hpp"

#include <fmt/args.h>

#include "agent/network/firewall/policy_rules.hpp"
#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr const char* address_type = "ipv4_addr";

std::string set_for(std::string_view kind, std::string_view name) {
  return fmt::format("{}_{}", kind, short_hash(name, 16));
}

/// Fills in the names in braces. A pattern with `{tunnel}` gives a rule for each of the two tunnels, since older
/// versions of nft take no wildcard in a set.
Strings rules_from(const Topology& topology, std::initializer_list<std::string_view> patterns) {
  const NameMap<std::string> known{{"bridge", quote(bridge_name)},
                                   {"clear_tunnel", tunnel_patterns().front()},
                                   {"wireguard", tunnel_patterns().back()},
                                   {"gateway", topology.gateway().text()},
                                   {"subnet", topology.self.subnet.text()},
                                   {"range", topology.settings.range.text()},
                                   {"services", topology.settings.service_range().text()},
                                   {"vxlan", std::to_string(topology.settings.vxlan_port)}};
  Strings rules;
  for (const std::string_view pattern : patterns) {
    for (const std::string& tunnel : tunnel_patterns()) {
      fmt::dynamic_format_arg_store<fmt::format_context> facts;
      for (const auto& [name, value] : known) facts.push_back(fmt::arg(name.c_str(), value));
      facts.push_back(fmt::arg("tunnel", tunnel));
      rules.push_back(fmt::vformat(pattern, facts));
      if (pattern.find("{tunnel}") == std::string_view::npos) break;
    }
  }
  return rules;
}

/// Ahead of Docker's chains at each hook.
void add_hooks(const Topology& topology, NftTable& table) {
  const auto add = [&](const char* name, const char* hook, std::initializer_list<std::string_view> patterns) {
    table.chains[name] = {hook, rules_from(topology, patterns)};
  };
  // Loopback is routable on the bridge and the tunnels so that published ports work from it, which must open nothing
  // else.
  add("arrival", "filter hook prerouting priority -310",
      {"iifname {bridge} ip saddr != {subnet} drop", "iifname {tunnel} ip saddr != {range} drop",
       "iifname {bridge} ip daddr 127.0.0.0/8 drop", "iifname {tunnel} ip daddr 127.0.0.0/8 drop",
       // Neither an outside host nor a container on another Docker network may pass for a replica or a node.
       "iifname != {{ {bridge}, {clear_tunnel} }} iifname != {wireguard} ip saddr {range} jump strangers",
       "udp dport {vxlan} jump engine_bridges"});
  // Of the node's own subnet, `SourceGuard` lets through an engine's bridge only a container's own address.
  add("strangers", "", {R"(iifname "br-*" ip saddr {subnet} return)", "fib saddr . iif oif missing drop"});
  // Nor may such a container come to a published port as an outside client whom a policy admits.
  add("translated", "filter hook prerouting priority -90",
      {"ct status dnat ct direction original ip daddr {range} jump engine_bridges"});
  // Only the engine's bridges are held to their return path, since a host's uplinks may be routed unevenly.
  add("engine_bridges", "",
      {R"(iifname "docker0" fib saddr . iif oif missing drop)", R"(iifname "br-*" fib saddr . iif oif missing drop)"});
  constexpr std::string_view to_own_resolver =
      "iifname {bridge} ip daddr {gateway} meta l4proto {{ tcp, udp }} th dport 53 dnat ip addr . port to ip saddr "
      "map @resolvers";
  add("prerouting", "nat hook prerouting priority -110",
      {to_own_resolver, "iifname {bridge} ip daddr vmap @network_services",
       "iifname {bridge} ip saddr @confined return", "iifname {bridge} jump services", "jump publishing"});
  add("local", "nat hook output priority -110", {"jump services", "jump publishing"});
  add("services", "", {"ip daddr . meta l4proto . th dport vmap @service_ports", "ip daddr vmap @whole_services"});
  add("publishing", "", {"fib daddr type local meta l4proto . th dport vmap @published"});
  add("refusal", "", {"meta l4proto tcp reject with tcp reset", "reject"});
  add("output", "filter hook output priority -10", {"ip daddr {services} goto refusal"});
  add("input", "filter hook input priority -10",
      {"udp dport {vxlan} ip saddr != @clear_peers drop", "udp dport {vxlan} meta pkttype != host drop",
       "iifname {bridge} udp dport {vxlan} drop",
       // This answers `Pinger::ask_by_tcp` before the host's own firewall can drop the question.
       "iifname {wireguard} tcp dport 0 reject with tcp reset", "ct status dnat accept",
       "ct state established,related accept", "iifname != lo ip daddr {gateway} th dport @resolver_ports drop"});
  add("forward", "filter hook forward priority -10",
      {"udp dport {vxlan} ip daddr @peers ip saddr != @peers drop",
       "udp sport {vxlan} ip daddr @peers ip saddr != @peers drop", "ct state established,related accept",
       "ct status dnat accept", "iifname {bridge} ip daddr {services} goto refusal",
       "iifname {bridge} ip daddr {range} ip saddr vmap @views", "iifname {bridge} ip saddr @confined drop",
       "iifname {tunnel} oifname {bridge} accept", "iifname {tunnel} drop", "oifname {bridge} drop",
       "oifname {tunnel} drop"});
  add("departure", "filter hook postrouting priority -10",
      {"oifname {tunnel} tcp flags syn tcp option maxseg size set rt mtu"});
  // The first is for a replica that a Service has led back to itself.
  add("postrouting", "nat hook postrouting priority 90",
      {"ip saddr . ip daddr @hairpins snat to {gateway}", "oifname {tunnel} ip saddr != {subnet} snat to {gateway}",
       "oifname {bridge} ip saddr 127.0.0.0/8 snat to {gateway}",
       "ip saddr {subnet} ip daddr != {range} oifname != {bridge} masquerade"});
  // A container's packet has this node's address by now, and a peer's tunnel listens on every address of its host, also
  // on those that the directory does not name. The number is the tunnel's VXLAN id.
  add("masqueraded", "filter hook postrouting priority 110",
      {R"(udp dport {vxlan} @th,96,24 1 meta iifkind "bridge" ct status snat,dnat drop)"});
}

void add_views(const Topology& topology, const HostPorts& ports, NftTable& table) {
  for (const auto& [scope, members] : topology.scopes) {
    NftTable::Set& set = table.sets[set_for("scope", scope)] = {address_type};
    for (const wire::Member* member : members) set.elements[member->address.text()];
  }
  for (const auto& [key, view] : topology.views) {
    Strings& rules = table.chains["view_" + key].rules;
    for (const std::string& scope : view.scopes)
      rules.push_back(fmt::format("ip daddr @{} accept", set_for("scope", scope)));
    rules.emplace_back("drop");
    const std::int64_t* port = lookup(ports.resolvers, key);
    if (port != nullptr) table.sets["resolver_ports"].elements[std::to_string(*port)];
    for (const Ipv4 client : view.clients) {
      const std::string text = client.text();
      table.sets["views"].elements[text] = "goto view_" + key;
      table.sets["hairpins"].elements[fmt::format("{0} . {0}", text)];
      table.sets.try_emplace(set_for("namespace", view.ns), NftTable::Set{address_type}).first->second.elements[text];
      if (view.is_confined) table.sets["confined"].elements[text];
      if (port != nullptr)
        table.sets["resolvers"].elements[text] = fmt::format("{} . {}", topology.gateway().text(), *port);
    }
  }
}

/// `port` is null for a Service that has none. Gives the verdict that leads there, or nothing if it has no endpoint.
std::string add_spread(const Topology& topology, const wire::ServiceEntry& service, const ServicePort* port,
                       NftTable& table) {
  Strings choices;
  for (const wire::Member* member : topology.endpoints_of(service)) {
    std::string choice = fmt::format("{} : {}", choices.size(), member->address.text());
    if (port != nullptr) {
      const std::int64_t* named = lookup(member->ports, port->target.text);
      const std::optional<std::int64_t> target = named != nullptr            ? *named
                                                 : port->target.text.empty() ? port->port
                                                                             : parse_integer(port->target.text);
      if (!target) continue;
      choice += fmt::format(" . {}", *target);
    }
    choices.push_back(std::move(choice));
  }
  if (choices.empty()) return "";
  const std::string protocol = port == nullptr ? "" : lowercase(name_of(port->protocol));
  const std::string name =
      fmt::format("service_{}_{}{}", service.address.text(), protocol, port == nullptr ? 0 : port->port);
  Strings& rules = table.chains[name].rules;
  if (port == nullptr && !service.spec.networks.empty()) {
    // Containers get to every port only from the Service's networks. This chain is for the node's own programs.
    rules.push_back(fmt::format("iifname {} return", quote(bridge_name)));
  } else if (!service.spec.exported) {
    const std::string own = set_for("namespace", service.ns);
    rules.push_back(fmt::format("iifname {} ip daddr {} {} return", quote(bridge_name), service.address.text(),
                                table.sets.contains(own) ? "ip saddr != @" + own : ""));
  }
  rules.push_back(fmt::format("{} to numgen inc mod {} map {{ {} }}",
                              port == nullptr ? "dnat" : fmt::format("meta l4proto {} dnat ip addr . port", protocol),
                              choices.size(), join(choices, ", ")));
  return "goto " + name;
}

void add_service(const Topology& topology, const wire::ServiceEntry& service, const HostPorts& ports, NftTable& table) {
  if (const std::string verdict = service.spec.has_every_port() ? add_spread(topology, service, nullptr, table) : "";
      !verdict.empty())
    table.sets["whole_services"].elements[service.address.text()] = verdict;
  for (const ServicePort& port : service.spec.ports) {
    const std::string verdict = add_spread(topology, service, &port, table);
    if (verdict.empty()) continue;
    const std::string protocol = lowercase(name_of(port.protocol));
    table.sets["service_ports"].elements[fmt::format("{} . {} . {}", service.address.text(), protocol, port.port)] =
        verdict;
    if (port.publish != 0 && !HostPort{port.publish, protocol}.clashes_with_any(ports.taken))
      table.sets["published"].elements[fmt::format("{} . {}", protocol, port.publish)] = verdict;
  }
}

/// From one of its Docker networks, every port of a Service leads to a replica that is on the same network.
void add_network_services(const Topology& topology, NftTable& table) {
  for (const auto& [scope, services] : topology.services_on) {
    const std::string from_scope = "ip saddr @" + set_for("scope", scope);
    for (const wire::ServiceEntry* service : services) {
      const std::string chain = "network_service_" + service->address.text();
      table.sets["network_services"].elements[service->address.text()] = "jump " + chain;
      Strings& rules = table.chains[chain].rules;
      Strings choices;
      for (const wire::Member* member : topology.endpoints_of(*service, scope))
        choices.push_back(fmt::format("{} : {}", choices.size(), member->address.text()));
      if (choices.empty()) {
        // Left as it is, the packet is refused. This goes last, since the client may share another network too.
        rules.push_back(from_scope + " accept");
      } else {
        rules.insert(rules.begin(), fmt::format("{} dnat to numgen inc mod {} map {{ {} }}", from_scope, choices.size(),
                                                join(choices, ", ")));
      }
    }
  }
}

}  // namespace

NftTable rules_for(const Topology& topology, const HostPorts& ports) {
  NftTable table{{{"peers", {address_type}},
                  {"clear_peers", {address_type}},
                  {"confined", {address_type}},
                  {"hairpins", {"ipv4_addr . ipv4_addr"}},
                  {"views", {"ipv4_addr : verdict"}},
                  {"resolvers", {"ipv4_addr : ipv4_addr . inet_service"}},
                  {"resolver_ports", {"inet_service"}},
                  {"service_ports", {"ipv4_addr . inet_proto . inet_service : verdict"}},
                  {"network_services", {"ipv4_addr : verdict"}},
                  {"whole_services", {"ipv4_addr : verdict"}},
                  {"published", {"inet_proto . inet_service : verdict"}}}};
  add_hooks(topology, table);
  for (const auto& [name, peer] : topology.directory.peers) {
    if (!peer->address) continue;
    table.sets["peers"].elements[peer->address.text()];
    if (topology.is_remote(*peer) && topology.allows_clear_text(*peer))
      table.sets["clear_peers"].elements[peer->address.text()];
  }
  add_views(topology, ports, table);
  for (const auto& [key, service] : topology.directory.services) add_service(topology, *service, ports, table);
  add_network_services(topology, table);
  add_policy_rules(topology, table);
  return table;
}

}  // namespace drover
