#include "agent/network/tunnels/traffic_report.hpp"

#include "agent/network/firewall/host_firewall.hpp"
#include "io/files.hpp"

namespace drover {

Task<std::string> TrafficReport::advice_for(std::string node, std::set<std::int64_t> ports) {
  Strings numbers;
  Strings commands;
  for (const std::int64_t port : ports) {
    if (!commands_.contains(port)) {
      std::string command = co_await command_to_open(port);
      commands_[port] = std::move(command);
    }
    numbers.push_back(std::to_string(port));
    commands.push_back(commands_[port]);
  }
  co_return fmt::format("open UDP port {} at both ends and in any firewall between them. On {}, run: {}",
                        join(numbers, " and "), node, join(commands, " && "));
}

Task<Strings> TrafficReport::warn_of_clear_text(const Topology& topology, const WireGuard& wireguard) {
  if (!topology.settings.encrypts()) co_return Strings();
  bool has_keyless_peer = false;
  Strings unproven;
  for (const auto& [name, peer] : topology.directory.peers) {
    if (topology.tunnel_to(*peer) != Tunnel::vxlan) continue;
    if (!wireguard.fault().empty())
      co_return Strings{"its traffic is not encrypted, since it cannot use WireGuard: " + wireguard.fault()};
    has_keyless_peer |= peer->public_key.empty();
    if (wireguard.is_overdue(peer->public_key) && peer->health != wire::PeerHealth::down) unproven.push_back(name);
  }
  Strings warnings;
  // The warning names no node, or each step of an upgrade would change the status of every node.
  if (has_keyless_peer)
    warnings.emplace_back(
        "its traffic is not encrypted with the nodes that have an older agent or lack WireGuard; drover get nodes -o "
        "wide shows them");
  if (!unproven.empty()) {
    const std::string advice = co_await advice_for(topology.node, {topology.settings.wireguard_port});
    warnings.push_back(fmt::format("its traffic with {} is not encrypted, since WireGuard does not get through; {}",
                                   join_some(unproven), advice));
  }
  co_return warnings;
}

Task<Strings> TrafficReport::update(const Topology& topology, Contacts contacts, const WireGuard& wireguard) {
  const Reachability found = judge_reachability(topology, contacts, traffic_);
  Strings faults;
  const bool has_fault = !found.silent.empty() || !found.without_tunnel.empty();
  if (has_fault && !wireguard.fault().empty() && !found.ports.contains(topology.settings.vxlan_port)) {
    faults.push_back(fmt::format("{} cannot use WireGuard: {}", topology.node, wireguard.fault()));
  } else {
    if (!found.without_tunnel.empty())
      faults.push_back(fmt::format("no packets pass from {} to {} for lack of WireGuard; run drover doctor there",
                                   topology.node, join_some(found.without_tunnel)));
    if (!found.silent.empty()) {
      const std::string advice = co_await advice_for(topology.node, found.ports);
      faults.push_back(
          fmt::format("no packets pass between {} and {}; {}", topology.node, join_some(found.silent), advice));
    }
  }
  traffic_ = found.traffic;
  message_ = join(faults, "; ");
  is_encrypted_ = has_changed_over(topology, wireguard.fault().empty());
  // The status has the same, so a failure loses nothing but doctor's shortcut.
  (void)update_file(file_, message_, 0644);
  co_return co_await warn_of_clear_text(topology, wireguard);
}

void TrafficReport::fill_in(NodeNetwork& status) const {
  status.traffic = traffic_;
  status.traffic_message = message_;
  status.is_encrypted = is_encrypted_;
}

}  // namespace drover
