#include "agent/network/links.hpp"

#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr std::int64_t vxlan_overhead = 50;
constexpr std::int64_t wireguard_overhead = 60;
constexpr std::int64_t usual_mtu = 1500;
std::optional<Interface> interface_with(Ipv4 address) {
  const std::vector<Interface> all = interfaces();
  const auto found = std::ranges::find(all, address, &Interface::address);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

bool has_bridge(const Topology& topology) {
  return interface_with(topology.gateway()).value_or(Interface()).name == bridge_name;
}

Result<> set_interface_option(std::string_view interface, std::string_view option, std::string_view value) {
  return write_setting(fmt::format("/proc/sys/net/ipv4/conf/{}/{}", interface, option), value);
}

/// The engine loads this module only for a bridge whose containers it keeps apart itself.
Task<Result<>> load_bridge_filter() {
  if (exists("/proc/sys/net/bridge/bridge-nf-call-iptables")) co_return {};
  const Result<std::string> loaded = co_await run_program({"modprobe", "br_netfilter"});
  if (!loaded) co_return while_doing("cannot load the kernel's br_netfilter", loaded.error());
  co_return {};
}

}  // namespace

MacAddress tunnel_mac(const Subnet& subnet) {
  const auto byte_from = [&](unsigned bit) { return static_cast<std::uint8_t>(subnet.first.bits >> bit); };
  return {{0x02, 0xd7, byte_from(24), byte_from(16), byte_from(8), byte_from(0)}};
}

std::string command_to_number_tunnel(std::string_view interface) {
  // The kernel holds an interface with no address to the strict return path, whatever `rp_filter` says. An address of
  // the loopback range is never chosen as a source, and does not change with the node's subnet.
  return fmt::format("address replace 127.255.255.254/32 dev {}\n", interface);
}

Result<> prepare_tunnel(std::string_view interface) {
  // While a pair of nodes changes tunnels, a reply may come through the other one, which a strict filter would drop.
  TRY(set_interface_option(interface, "rp_filter", "2"));
  return set_interface_option(interface, "route_localnet", "1");
}

Result<> check_no_collision(const Subnet& range) {
  for (const auto& [destination, interface] : host_routes()) {
    if (interface == bridge_name || interface == tunnel_name || interface.starts_with(wireguard_prefix)) continue;
    // A VPN may cover everything with two halves, in place of a default route.
    if (destination.prefix > 1 && destination.overlaps(range))
      return fail(Code::invalid,
                  "the cluster's range {} collides with this host's route to {} on {}; choose another with drover "
                  "server --cluster-range",
                  range.text(), destination.text(), interface);
  }
  return {};
}

std::int64_t Links::outer_mtu() const {
  // An address that is not this host's own is a NAT's.
  const std::optional<Interface> own = interface_with(address_);
  const std::int64_t outer =
      (own ? own : interface_with(likeliest_address())).value_or(Interface{.mtu = usual_mtu}).mtu;
  return std::min<std::int64_t>(outer, 9000);
}

std::int64_t Links::inner_mtu() const { return outer_mtu() - wireguard_overhead; }

Task<Result<>> run_batch(std::string folder, std::string program, std::string commands) {
  if (commands.empty()) co_return {};
  const std::string path = fmt::format("{}/{}.batch", folder, program);
  CO_TRY(update_file(path, commands, 0600));
  CO_TRY(co_await run_program({program, "-batch", path}));
  co_return {};
}

Task<Result<>> Links::build_bridge(const Topology& topology, Labels labels) {
  // With such a runtime only our rules filter the traffic between containers, so they have to see it.
  if (runtime_.capabilities().uses_own_nftables) CO_TRY(co_await load_bridge_filter());
  // An engine that had made the bridge itself would delete it with its network, as `docker network prune` does when
  // all the containers on it are wired.
  const Bridge device = bridge_of(topology);
  const std::string owner = short_hash(encode(labels) + device.subnet.text(), 16);
  const auto build = [&]() -> Task<Result<>> {
    const Result<> built =
        co_await threads_.run<Result<>>([device, owner] { return drover::build_bridge(device, owner); });
    co_return built ? built : while_doing(fmt::format("cannot make the bridge {}", bridge_name), built.error());
  };
  CO_TRY(co_await build());
  const Result<> made = co_await runtime_.networks().ensure_bridge({cluster_network_name, device, std::move(labels)});
  if (!made) co_return while_doing(fmt::format("cannot make the network {}", cluster_network_name), made.error());
  // The engine may have replaced a network of an earlier release, and with that the bridge.
  co_return co_await build();
}

Bridge Links::bridge_of(const Topology& topology) const {
  return {bridge_name, topology.self.subnet, topology.gateway(), inner_mtu()};
}

Task<Result<>> Links::build_tunnel(const Topology& topology) {
  const std::string source = interface_with(address_) ? "local " + address_.text() : "";
  const std::string link_options =
      fmt::format("address {} type vxlan id 1 dstport {} nolearning {}", tunnel_mac(topology.self.subnet).text(),
                  topology.settings.vxlan_port, source);
  const std::string mark = short_hash(link_options + topology.settings.range.text(), 16);
  const Result<std::string> present = co_await run_program({"ip", "link", "show", tunnel_name});
  std::string commands;
  if (!present || present->find(mark) == std::string::npos) {
    if (present) commands += fmt::format("link delete {}\n", tunnel_name);
    commands += fmt::format("link add {} {}\n", tunnel_name, link_options);
  }
  commands += command_to_number_tunnel(tunnel_name);
  // The mask makes LLDP frames ordinary ones. The bridge would otherwise learn their senders past every filter.
  commands += fmt::format(
      "link set {} alias {} mtu {} up\nlink set {} up type bridge nf_call_iptables 1 group_fwd_mask 0x4000\n",
      tunnel_name, mark, outer_mtu() - vxlan_overhead, bridge_name);
  co_return co_await run_batch(folder_, "ip", commands);
}

Task<Result<Strings>> Links::build(const Topology& topology, Labels labels) {
  const auto what_is_there = [&] {
    return fmt::format("{} {} {} {} {} {}", runtime_.capabilities().uses_own_nftables, interface_number(bridge_name),
                       interface_number(tunnel_name), topology.self.subnet.text(), topology.settings.range.text(),
                       topology.settings.vxlan_port);
  };
  Strings warnings;
  if (const Result<> clear = check_no_collision(topology.settings.range); !clear) {
    // A route that comes later must not freeze what works.
    if (!has_bridge(topology)) co_return Failure(clear.error());
    warnings.push_back(clear.error().message);
  }
  if (!address_ && topology.directory.peers.size() > 1)
    warnings.emplace_back("it has no IPv4 address for other nodes to reach it at; give --address");
  if (built_ != what_is_there()) {
    CO_TRY(co_await build_bridge(topology, std::move(labels)));
    invalidate();
  }
  if (!routed_) CO_TRY(co_await build_tunnel(topology));
  built_ = what_is_there();
  co_return warnings;
}

Task<Result<>> Links::reach_peers(const Topology& topology) {
  std::map<Subnet, Ipv4> wanted;
  for (const auto& [name, peer] : topology.directory.peers) {
    if (topology.tunnel_to(*peer) == Tunnel::vxlan) wanted[peer->subnet] = peer->address;
  }
  if (routed_ == wanted) co_return {};
  const std::map<Subnet, Ipv4> known = std::exchange(routed_, std::nullopt).value_or(std::map<Subnet, Ipv4>());
  const std::string own = fmt::format("dev {} src {}", tunnel_name, topology.gateway().text());
  // Services' addresses lead nowhere, but a packet needs a route before it can be sent anywhere else.
  std::string routes = fmt::format("route replace {} {}\n", topology.settings.range.text(), own);
  std::string forwarding;
  for (const auto& [destination, interface] : host_routes()) {
    if (interface == tunnel_name && destination != topology.settings.range && !wanted.contains(destination))
      routes += fmt::format("route delete {} dev {}\n", destination.text(), tunnel_name);
  }
  for (const auto& [subnet, address] : wanted) {
    if (const Ipv4* was = lookup(known, subnet); was != nullptr && *was == address) continue;
    forwarding += fmt::format("fdb replace {} dev {} dst {} self permanent\n", tunnel_mac(subnet).text(), tunnel_name,
                              address.text());
    routes +=
        fmt::format("neighbour replace {0} lladdr {1} dev {2} nud permanent\nroute replace {3} via {0} {4} onlink\n",
                    subnet.first.text(), tunnel_mac(subnet).text(), tunnel_name, subnet.text(), own);
  }
  CO_TRY(co_await run_batch(folder_, "bridge", forwarding));
  CO_TRY(co_await run_batch(folder_, "ip", routes));
  CO_TRY(set_interface_option(bridge_name, "route_localnet", "1"));
  CO_TRY(prepare_tunnel(tunnel_name));
  routed_ = std::move(wanted);
  co_return {};
}

Task<> Links::dismantle() {
  (void)co_await run_program({"ip", "link", "delete", tunnel_name});
  (void)co_await run_program({"ip", "link", "delete", bridge_name});
}

}  // namespace drover
