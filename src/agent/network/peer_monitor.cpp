#include "agent/network/peer_monitor.hpp"

#include "agent/network/links.hpp"
#include "base/log.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr Duration round_length = 500ms;
/// A peer that answers is asked every second. One that misses a question is asked in each round, and in both ways.
constexpr std::int64_t rounds_until_asked = 2;
/// By then five questions have gone unanswered, and 3.5 s have passed since the last one that was answered.
constexpr std::int64_t rounds_until_silent = 7;
/// A server has given a dead node up long before this, so one that it takes to be well is cut off from this node only.
constexpr std::int64_t rounds_until_warning = 60;

}  // namespace

PeerMonitor::PeerMonitor(Loop& loop, std::string file, std::function<void()> on_change)
    : file_(std::move(file)), on_change_(std::move(on_change)), tasks_(loop) {
  const std::string saved = read_file(file_, 1U << 20U).value_or("");
  for (const std::string_view line : split(saved, '\n')) {
    if (const Result<Subnet> subnet = Subnet::parse(line)) silent_.insert(*subnet);
  }
}

Strings PeerMonitor::watch(const wire::Directory& directory, const std::string& node) {
  std::map<std::string_view, bool> has_ready_replica;
  for (const auto& [uid, member] : directory.members) {
    if (member->address) has_ready_replica[member->node] |= member->is_ready;
  }
  const std::map<Subnet, Peer> before = std::exchange(peers_, {});
  Strings cut_off;
  for (const auto& [name, peer] : directory.peers) {
    if (name == node) own_subnet_ = peer->subnet;
    const bool* serves = lookup(has_ready_replica, name);
    if (name == node || serves == nullptr) continue;
    std::int64_t unheard_rounds = silent_.contains(peer->subnet) ? rounds_until_silent : 0;
    if (const Peer* known = lookup(before, peer->subnet)) unheard_rounds = known->unheard_rounds;
    peers_[peer->subnet] = {name, unheard_rounds};
    if (*serves && unheard_rounds >= rounds_until_warning) cut_off.push_back(name);
  }
  if (tasks_.empty()) tasks_.spawn(run());
  if (!last_round_) return {"it cannot notice dead nodes by itself: " + last_round_.error().message};
  if (cut_off.empty()) return {};
  return {fmt::format("it gets no answer from {} over UDP port {}, so it prefers the replicas on other nodes",
                      join_some(cut_off), directory.settings.value_or(ClusterNetworkSpec()).vxlan_port)};
}

Result<> PeerMonitor::ask_round() {
  if (peers_.empty()) return {};
  const std::uint32_t tunnel = interface_number(tunnel_name);
  // The next audit makes it anew.
  if (tunnel == 0) return {};
  if (!pinger_ || pinger_->interface() != tunnel) {
    TRY_LET(opened, Pinger::open(tunnel, tunnel_mac(own_subnet_)));
    pinger_.emplace(std::move(opened));
  }
  std::vector<Ipv4> answers = pinger_->take_answers();
  std::ranges::sort(answers);
  for (auto& [subnet, peer] : peers_) {
    const Ipv4 gateway = gateway_of(subnet);
    peer.unheard_rounds = std::ranges::binary_search(answers, gateway) ? 1 : peer.unheard_rounds + 1;
    if (peer.unheard_rounds >= rounds_until_asked) pinger_->ask_by_arp(gateway, tunnel_mac(subnet));
    if (peer.unheard_rounds > rounds_until_asked) pinger_->ask_by_icmp(gateway);
  }
  return {};
}

void PeerMonitor::note_silences() {
  std::set<Subnet> silent;
  std::string lines;
  for (const auto& [subnet, peer] : peers_) {
    // A node that cannot ask knows nothing against any other.
    const bool is_silent = last_round_ && peer.unheard_rounds >= rounds_until_silent;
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
    last_round_ = ask_round();
    note_silences();
  }
}

}  // namespace drover
