#include "agent/network/tunnels/reachability.hpp"

namespace drover {
namespace {

struct LivePeer {
  const std::string* name = nullptr;
  const wire::Peer* peer = nullptr;
  Contact contact;
  bool lacks_tunnel = false;

  bool is_silent_for(Duration time) const { return lacks_tunnel || contact.silence >= time; }
  bool answers() const { return contact.has_answered && !is_silent_for(silence_until_blocked); }
  bool is_blocked() const { return peer->health == wire::PeerHealth::blocked; }
};

std::vector<LivePeer> live_peers_in(const Topology& topology, const Contacts& contacts) {
  std::vector<LivePeer> live;
  for (const auto& [name, peer] : topology.directory.peers) {
    if (!topology.is_remote(*peer) || peer->health == wire::PeerHealth::down) continue;
    const Contact* contact = lookup(contacts, name);
    live.push_back({&name, &*peer, contact == nullptr ? Contact() : *contact,
                    topology.tunnel_to(*peer) == Tunnel::none && !topology.allows_clear_text(*peer)});
  }
  return live;
}

Reachability unreached(const Topology& topology, const std::vector<LivePeer>& peers, Duration silence,
                       Traffic traffic) {
  Reachability found;
  for (const LivePeer& live : peers) {
    if (!live.is_silent_for(silence)) continue;
    found.traffic = traffic;
    if (live.lacks_tunnel) {
      found.without_tunnel.push_back(*live.name);
      continue;
    }
    found.silent.push_back(*live.name);
    const bool is_encrypted = topology.tunnel_to(*live.peer) == Tunnel::wireguard;
    found.ports.insert(is_encrypted ? topology.settings.wireguard_port : topology.settings.vxlan_port);
  }
  return found;
}

}  // namespace

Reachability judge_reachability(const Topology& topology, const Contacts& contacts, Traffic before) {
  std::vector<LivePeer> peers = live_peers_in(topology, contacts);
  const bool reaches_some = std::ranges::any_of(peers, &LivePeer::answers);
  const bool is_first =
      std::ranges::all_of(peers, [&](const LivePeer& live) { return topology.self.subnet < live.peer->subnet; });
  if (reaches_some) std::erase_if(peers, [](const LivePeer& live) { return live.is_blocked(); });

  if (!reaches_some && (!is_first || !std::ranges::all_of(peers, &LivePeer::is_blocked))) {
    const Duration silence = is_first ? silence_until_first_node_is_blocked : silence_until_blocked;
    // A peer that has only just come may yet answer.
    if (std::ranges::all_of(peers, [&](const LivePeer& live) { return live.is_silent_for(silence); }))
      return unreached(topology, peers, silence, Traffic::blocked);
  }
  Reachability found = unreached(topology, peers, silence_until_partial, Traffic::partial);
  if (found.traffic == Traffic::partial) return found;
  // The word stands while a new peer is being tried, or every join would change the status of every node.
  if (before == Traffic::flowing || std::ranges::all_of(peers, &LivePeer::answers)) found.traffic = Traffic::flowing;
  return found;
}

bool has_changed_over(const Topology& topology, bool has_wireguard) {
  if (!topology.settings.encrypts()) return false;
  if (topology.self.is_encrypted) return true;
  // A directory that the last release saved has no keys at all, so it says nothing of the peers.
  if (topology.self.public_key.empty()) return false;
  return has_wireguard && std::ranges::all_of(topology.directory.peers, [&](const auto& entry) {
           const wire::Peer& peer = *entry.second;
           if (!topology.is_remote(peer) || topology.tunnel_to(peer) == Tunnel::wireguard) return true;
           // Such a peer goes on allowing clear text until it has reached this node itself.
           return !peer.is_encrypted && (peer.public_key.empty() || peer.health == wire::PeerHealth::down);
         });
}

}  // namespace drover
