#include "agent/network/tunnels/peer_monitor.hpp"

#include "agent/network/links.hpp"
#include "agent/network/tunnels/wireguard_device.hpp"
#include "base/log.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr Duration round_length = 500ms;
/// A peer that answers is asked every second. One that misses a question is asked in each round, and in both ways.
constexpr std::int64_t rounds_until_asked = 2;
/// By then five questions have gone unanswered, and 3.5 s have passed since the last one that was answered.
constexpr std::int64_t rounds_until_silent = 7;
/// A peer without replicas is asked only every 3 s, since no traffic waits on its answer.
constexpr std::int64_t rounds_of_rest = 4;

}  // namespace

PeerMonitor::PeerMonitor(Loop& loop, std::string file, std::function<void()> on_change)
    : file_(std::move(file)), on_change_(std::move(on_change)), tasks_(loop) {
  const std::string saved = read_file(file_, 1U << 20U).value_or("");
  for (const std::string_view line : split(saved, '\n')) {
    if (const Result<Subnet> subnet = Subnet::parse(line)) silent_.insert(*subnet);
  }
}

Strings PeerMonitor::watch(const Topology& topology) {
  std::set<std::string_view> with_replicas;
  for (const auto& [uid, member] : topology.directory.members) {
    if (member->address) with_replicas.insert(member->node);
  }
  own_subnet_ = topology.self.subnet;
  const std::map<Subnet, Peer> before = std::exchange(peers_, {});
  for (const auto& [name, entry] : topology.directory.peers) {
    const bool has_replicas = with_replicas.contains(name);
    if (name == topology.node || (!has_replicas && !topology.is_remote(*entry))) continue;
    Peer peer{.unheard_rounds = silent_.contains(entry->subnet) ? rounds_until_silent : 0};
    if (const Peer* known = lookup(before, entry->subnet); known != nullptr && known->name == name) peer = *known;
    const Tunnel tunnel = topology.tunnel_to(*entry);
    const bool is_down = entry->health == wire::PeerHealth::down;
    // A new tunnel, and a node that has come back, get the whole time to answer.
    if (tunnel != peer.tunnel || is_down != peer.is_down) {
      peer.contact = {};
      peer.resting_rounds = 0;
    }
    if (has_replicas) peer.resting_rounds = 0;
    std::tie(peer.name, peer.tunnel, peer.has_replicas, peer.is_down) = std::tie(name, tunnel, has_replicas, is_down);
    peers_[entry->subnet] = std::move(peer);
  }
  if (tasks_.empty()) tasks_.spawn(run());
  if (!last_round_) return {"it cannot notice dead nodes by itself: " + last_round_.error().message};
  return {};
}

Contacts PeerMonitor::contacts() const {
  Contacts all;
  for (const auto& [subnet, peer] : peers_) all[peer.name] = peer.contact;
  return all;
}

Result<> PeerMonitor::open_pingers() {
  for (const Tunnel tunnel : {Tunnel::vxlan, Tunnel::wireguard}) {
    const std::uint32_t number = interface_number(tunnel == Tunnel::vxlan ? tunnel_name : wireguard_name());
    if (const Pinger* pinger = lookup(pingers_, tunnel); pinger != nullptr && pinger->interface() == number) continue;
    pingers_.erase(tunnel);
    if (number == 0) continue;
    TRY_LET(opened, Pinger::open(number, tunnel_mac(own_subnet_)));
    pingers_.emplace(tunnel, std::move(opened));
  }
  return {};
}

bool PeerMonitor::take_answers() {
  // While a pair changes over, the answer may come through the other tunnel.
  std::set<Ipv4> answers;
  for (auto& [tunnel, pinger] : pingers_)
    std::ranges::copy(pinger.take_answers(), std::inserter(answers, answers.end()));
  bool has_changed = false;
  for (auto& [subnet, peer] : peers_) {
    Contact& contact = peer.contact;
    if (answers.contains(gateway_of(subnet))) {
      has_changed |= !contact.has_answered || contact.silence >= silence_until_blocked;
      contact = {.has_answered = true};
      peer.unheard_rounds = 1;
      peer.resting_rounds = peer.has_replicas ? 0 : rounds_of_rest;
      continue;
    }
    contact.silence += round_length;
    for (const Duration mark : {silence_until_blocked, silence_until_first_node_is_blocked, silence_until_partial})
      has_changed |= contact.silence == mark && !peer.is_down;
    if (peer.resting_rounds > 0) {
      --peer.resting_rounds;
    } else {
      ++peer.unheard_rounds;
    }
  }
  return has_changed;
}

void PeerMonitor::ask(const Subnet& subnet, const Peer& peer) {
  Pinger* pinger = lookup(pingers_, peer.tunnel);
  if (pinger == nullptr || peer.unheard_rounds < rounds_until_asked) return;
  const Ipv4 gateway = gateway_of(subnet);
  const bool has_missed = peer.unheard_rounds > rounds_until_asked;
  if (peer.tunnel == Tunnel::vxlan) pinger->ask_by_arp(gateway, tunnel_mac(subnet));
  if (peer.tunnel == Tunnel::wireguard || has_missed) pinger->ask_by_icmp(gateway);
  if (peer.tunnel == Tunnel::wireguard && has_missed) pinger->ask_by_tcp(gateway);
}

void PeerMonitor::note_silences() {
  std::set<Subnet> silent;
  std::string lines;
  for (const auto& [subnet, peer] : peers_) {
    // A node that cannot ask knows nothing against any other.
    const bool is_silent = last_round_ && peer.has_replicas && peer.unheard_rounds >= rounds_until_silent;
    if (is_silent && !silent_.contains(subnet)) log::warning("node {} does not answer, so it is avoided", peer.name);
    if (!is_silent && silent_.contains(subnet)) log::info("node {} is used again", peer.name);
    if (!is_silent) continue;
    silent.insert(subnet);
    lines += subnet.text() + '\n';
  }
  if (silent == silent_) return;
  silent_ = std::move(silent);
  // Without the file, the next agent takes a few seconds to find the same out.
  (void)update_file(file_, lines, 0600);
  on_change_();
}

Task<> PeerMonitor::run() {
  while (true) {
    co_await sleep(round_length);
    if (!peers_.empty()) last_round_ = open_pingers();
    // Without the VXLAN interface the network is being made anew, and no peer is to blame.
    if (last_round_ && pingers_.contains(Tunnel::vxlan)) {
      if (take_answers()) on_change_();
      for (const auto& [subnet, peer] : peers_) ask(subnet, peer);
    }
    note_silences();
  }
}

}  // namespace drover
