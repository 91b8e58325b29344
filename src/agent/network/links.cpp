#include "agent/network/links.hpp"

#include <fcntl.h>

#include "base/encoding.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::int64_t vxlan_overhead = 50;
constexpr std::int64_t wireguard_overhead = 60;
constexpr std::int64_t usual_mtu = 1500;
/// From this version an engine drops what is routed to its containers, unless it is told otherwise.
constexpr std::int64_t api_with_guarded_bridges = 48;

std::optional<Interface> interface_with(Ipv4 address) {
  const std::vector<Interface> all = interfaces();
  const auto found = std::ranges::find(all, address, &Interface::address);
  return found == all.end() ? std::nullopt : std::optional(*found);
}

bool has_bridge(const Scene& scene) {
  return interface_with(scene.gateway()).value_or(Interface()).name == bridge_name;
}

Result<> set_interface_option(std::string_view interface, std::string_view option, std::string_view value) {
  const std::string path = fmt::format("/proc/sys/net/ipv4/conf/{}/{}", interface, option);
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file ? write_all(file.get(), path, value) : system_failure("cannot write " + path);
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

Task<Result<>> Links::build_bridge(const Scene& scene, Labels marks) {
  // Without inter-container traffic the engine has bridged packets filtered too, and drops them if our rules are gone.
  // Under its nftables backend nothing can overrule that drop, so there our rules alone do the filtering.
  const bool allows_icc = engine_.setup().uses_nftables;
  if (allows_icc) CO_TRY(co_await load_bridge_filter());
  NameMap<std::string> options{{"com.docker.network.bridge.name", bridge_name},
                               {"com.docker.network.bridge.enable_icc", allows_icc ? "true" : "false"},
                               {"com.docker.network.bridge.enable_ip_masquerade", "false"},
                               {"com.docker.network.driver.mtu", std::to_string(inner_mtu())}};
  if (engine_.api_version() >= api_with_guarded_bridges)
    options["com.docker.network.bridge.gateway_mode_ipv4"] = "nat-unprotected";
  const Subnet& subnet = scene.self.subnet;
  // The engine itself may hand out only what no replica gets.
  const json::object block{
      {"Subnet", subnet.text()}, {"Gateway", scene.gateway().text()}, {"IPRange", Subnet{subnet.first, 30}.text()}};
  json::object body{{"Options", string_map(options)}};
  array_at(object_at(body, "IPAM"), "Config").emplace_back(block);
  const std::string owner = marks[labels::cluster] + marks[labels::node] + subnet.text();
  const auto uid_with = [&](bool icc) { return short_hash(icc ? owner + " icc" : owner, 32); };
  const Result<> made = co_await engine_.replace_network(
      uid_with(!allows_icc), {uid_with(allows_icc), {cluster_network_name, body}}, std::move(marks));
  if (!made)
    co_return while_doing(fmt::format("cannot make the Docker network {}", cluster_network_name), made.error());
  if (!has_bridge(scene))
    co_return fail(Code::failed, "the engine has made its bridge on another host; run this agent with --no-routing");
  co_return {};
}

Task<Result<>> Links::build_tunnel(const Scene& scene) {
  const std::string source = interface_with(address_) ? "local " + address_.text() : "";
  const std::string recipe = fmt::format("address {} type vxlan id 1 dstport {} nolearning {}",
                                         tunnel_mac(scene.self.subnet).text(), scene.settings.vxlan_port, source);
  const std::string mark = short_hash(recipe + scene.settings.range.text(), 16);
  const Result<std::string> present = co_await run_program({"ip", "link", "show", tunnel_name});
  std::string commands;
  if (!present || present->find(mark) == std::string::npos) {
    if (present) commands += fmt::format("link delete {}\n", tunnel_name);
    commands += fmt::format("link add {} {}\n", tunnel_name, recipe);
  }
  // The mask makes LLDP frames ordinary ones. The bridge would otherwise learn their senders past every filter.
  commands += fmt::format(
      "link set {} alias {} mtu {} up\nlink set {} up type bridge nf_call_iptables 1 group_fwd_mask 0x4000\n",
      tunnel_name, mark, outer_mtu() - vxlan_overhead, bridge_name);
  co_return co_await run_batch(folder_, "ip", commands);
}

Task<Result<Strings>> Links::build(const Scene& scene, Labels marks) {
  const auto what_is_there = [&] {
    return fmt::format("{} {} {} {} {} {}", engine_.setup().uses_nftables, interface_number(bridge_name),
                       interface_number(tunnel_name), scene.self.subnet.text(), scene.settings.range.text(),
                       scene.settings.vxlan_port);
  };
  Strings warnings;
  if (const Result<> clear = check_no_collision(scene.settings.range); !clear) {
    // A route that comes later must not freeze what works.
    if (!has_bridge(scene)) co_return Failure(clear.error());
    warnings.push_back(clear.error().message);
  }
  if (!address_ && scene.directory.peers.size() > 1)
    warnings.emplace_back("it has no IPv4 address for other nodes to reach it at; give --address");
  if (built_ != what_is_there()) {
    CO_TRY(co_await build_bridge(scene, std::move(marks)));
    distrust();
  }
  if (!routed_) CO_TRY(co_await build_tunnel(scene));
  built_ = what_is_there();
  co_return warnings;
}

Task<Result<>> Links::reach_peers(const Scene& scene) {
  std::map<Subnet, Ipv4> wanted;
  for (const auto& [name, peer] : scene.directory.peers) {
    if (scene.tunnel_to(*peer) == Tunnel::vxlan) wanted[peer->subnet] = peer->address;
  }
  if (routed_ == wanted) co_return {};
  const std::map<Subnet, Ipv4> known = std::exchange(routed_, std::nullopt).value_or(std::map<Subnet, Ipv4>());
  const std::string own = fmt::format("dev {} src {}", tunnel_name, scene.gateway().text());
  // Services' addresses lead nowhere, but a packet needs a route before it can be sent anywhere else.
  std::string routes = fmt::format("route replace {} {}\n", scene.settings.range.text(), own);
  std::string forwarding;
  for (const auto& [destination, interface] : host_routes()) {
    if (interface == tunnel_name && destination != scene.settings.range && !wanted.contains(destination))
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

Task<Result<>> Links::allow_hairpins() {
  CO_TRY_LET(text, co_await run_program({"bridge", "-json", "-details", "link", "show"}));
  CO_TRY_LET(ports, parse_json(text));
  for (const Peek port : Peek(ports).items()) {
    // Its container may have ended meanwhile.
    if (port["master"].text() == bridge_name && !port["hairpin"].is_true())
      (void)co_await run_program({"bridge", "link", "set", "dev", port["ifname"].text(), "hairpin", "on"});
  }
  co_return {};
}

Task<> Links::dismantle() { (void)co_await run_program({"ip", "link", "delete", tunnel_name}); }

}  // namespace drover
