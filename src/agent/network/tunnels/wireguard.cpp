#include "agent/network/tunnels/wireguard.hpp"

#include <bit>

#include "agent/network/links.hpp"
#include "base/key_pair.hpp"
#include "io/child.hpp"
#include "io/files.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr const char* key_file_name = "wireguard.key";
constexpr const char* proven_file_name = "wireguard-peers";
constexpr Duration handshake_tick = 250ms;
/// A peer that has had no handshake is looked at this often, once its first tries are over.
constexpr std::int64_t ticks_between_looks = 16;
constexpr std::int64_t ticks_until_overdue = 32;
/// WireGuard uses a session for no longer than this.
constexpr Duration session_lifetime = 180s;

/// Makes the private key if the file is missing.
Result<std::string> public_key_from(const std::string& key_file) {
  if (!exists(key_file)) TRY(write_private_file(key_file, make_curve25519_key() + '\n'));
  TRY_LET(text, read_file(key_file, 1024));
  if (!is_curve25519_key(trim(text)))
    return fail(Code::failed, "{} is not a key; delete it and restart the agent, which makes a new one", key_file);
  return curve25519_public_key(trim(text));
}

WireGuardPeers wireguard_peers_in(const Topology& topology) {
  WireGuardPeers peers;
  for (const auto& [name, peer] : topology.directory.peers) {
    if (!topology.is_remote(*peer) || peer->public_key.empty()) continue;
    peers[peer->public_key] = {
        peer->subnet,
        peer->address ? fmt::format("{}:{}", peer->address.text(), topology.settings.wireguard_port) : ""};
  }
  return peers;
}

bool needs_wireguard(const Topology& topology) {
  const auto is_remote = [&](const auto& entry) { return topology.is_remote(*entry.second); };
  return topology.settings.encrypts() && std::ranges::any_of(topology.directory.peers, is_remote);
}

/// A first handshake is lost if the other node does not know the key yet, or if both start one at the same moment.
/// WireGuard would try again only after 5 s. The two nodes take turns at trying sooner, so that they do not cross
/// again.
bool is_turn_to_retry(std::int64_t ticks, bool has_lower_key) {
  return has_lower_key ? ticks == 2 || ticks == 8 : ticks == 4 || ticks == 16;
}

}  // namespace

WireGuard::WireGuard(Loop& loop, const std::string& data_folder, std::string run_folder,
                     std::function<void()> ask_for_update)
    : loop_(loop),
      key_file_(qualified(data_folder, key_file_name)),
      proven_file_(qualified(data_folder, proven_file_name)),
      run_folder_(std::move(run_folder)),
      ask_for_update_(std::move(ask_for_update)),
      public_key_(public_key_from(key_file_)),
      watcher_(loop) {
  const std::string saved = read_file(proven_file_, 1U << 20U).value_or("");
  for (const std::string_view key : split(saved, '\n')) {
    if (is_curve25519_key(key)) proven_keys_.emplace(key);
  }
}

void WireGuard::forget_keys(const std::string& data_folder) {
  for (const char* name : {key_file_name, proven_file_name}) (void)remove_file(qualified(data_folder, name));
}

std::string WireGuard::key_to_report() const {
  // Without the key, the pairs that have changed over would return to clear text. And an interface that is there may
  // still carry traffic.
  const bool is_withdrawn = !fault_.empty() && proven_keys_.empty() && interface_ == 0;
  return is_withdrawn ? "" : public_key_.value_or("");
}

bool WireGuard::is_overdue(const std::string& key) const {
  const std::int64_t* ticks = lookup(awaited_, key);
  return ticks != nullptr && *ticks >= ticks_until_overdue;
}

void WireGuard::keep_proven(std::set<std::string> keys) {
  if (keys == proven_keys_) return;
  proven_keys_ = std::move(keys);
  // Without the file, the next agent has to see the handshakes again.
  (void)write_private_file(proven_file_, join({proven_keys_.begin(), proven_keys_.end()}, "\n"));
}

Task<> WireGuard::update(const Topology& topology, std::int64_t mtu) {
  Semaphore::Turn turn(one_change_);
  co_await turn.wait();
  changing_keys_.clear();
  for (const auto& [name, peer] : topology.directory.peers) {
    if (topology.settings.encrypts() && topology.allows_clear_text(*peer)) changing_keys_.insert(peer->public_key);
  }
  std::set<std::string> still_changing = proven_keys_;
  std::erase_if(still_changing, [this](const std::string& key) { return !changing_keys_.contains(key); });
  keep_proven(std::move(still_changing));

  fault_.clear();
  if (!needs_wireguard(topology)) {
    watcher_.cancel();
    interface_ = 0;
    co_await delete_wireguard_device();
    co_return;
  }
  if (const Result<> applied = co_await apply(topology, mtu); !applied) {
    fault_ = applied.error().message;
    invalidate();
  }
  if (watcher_.empty()) watcher_.spawn(watch());
}

Task<Result<>> WireGuard::apply(const Topology& topology, std::int64_t mtu) {
  WireGuardPeers wanted = wireguard_peers_in(topology);
  const std::int64_t port = topology.settings.wireguard_port;
  if (std::exchange(bridge_, interface_number(bridge_name)) != interface_number(bridge_name)) invalidate();
  if (!is_trusted_ || interface_ == 0 || interface_ != interface_number(wireguard_name()) || port_ != port)
    CO_TRY(co_await take_stock(port, mtu, wanted));
  for (const auto& [key, peer] : wanted) {
    if (!peers_.contains(key)) awaited_[key] = 0;
    if (changing_keys_.contains(key) && !proven_keys_.contains(key)) awaited_.try_emplace(key, 0);
  }
  std::erase_if(awaited_, [&](const auto& entry) { return !wanted.contains(entry.first); });
  CO_TRY(co_await change_wireguard_peers(peer_changes(peers_, wanted)));
  peers_ = std::move(wanted);
  co_return co_await set_routes(topology);
}

Task<Result<>> WireGuard::take_stock(std::int64_t port, std::int64_t mtu, WireGuardPeers wanted) {
  is_trusted_ = true;
  const std::string name = wireguard_name();
  interface_ = interface_number(name);
  CO_TRY_LET(public_key, Result<std::string>(public_key_));
  WireGuardState state;
  if (interface_ != 0) {
    CO_TRY_LET(found, co_await read_wireguard_device());
    state = std::move(found);
  }
  if (state.public_key != public_key || state.port != port) {
    state = {};
    interface_ = 0;
    co_await delete_wireguard_device();
    CO_TRY(co_await create_wireguard_device(key_file_, port));
    interface_ = interface_number(name);
  }
  port_ = port;
  CO_TRY(co_await run_batch(run_folder_, "ip",
                            fmt::format("{}link set {} mtu {} up\n", command_to_number_tunnel(name), name, mtu)));
  CO_TRY(prepare_tunnel(name));

  // A peer behind NAT calls from another endpoint than the directory has. That one is kept while it works.
  for (auto& [key, peer] : state.peers) {
    const Time* handshake = lookup(state.handshakes, key);
    const WireGuardPeer* given = peers_.contains(key) ? lookup(peers_, key) : lookup(wanted, key);
    if (given != nullptr && handshake != nullptr && loop_.now() - *handshake < session_lifetime)
      peer.endpoint = given->endpoint;
  }
  peers_ = std::move(state.peers);
  routes_.clear();
  for (const auto& [destination, interface] : host_routes()) {
    if (interface == name) routes_.insert(destination);
  }
  co_return {};
}

Task<Result<>> WireGuard::set_routes(const Topology& topology) {
  const std::string name = wireguard_name();
  std::set<Subnet> wanted;
  std::string commands;
  for (const auto& [node, peer] : topology.directory.peers) {
    if (topology.tunnel_to(*peer) != Tunnel::wireguard) continue;
    wanted.insert(peer->subnet);
    if (!routes_.contains(peer->subnet))
      commands += fmt::format("route replace {} dev {} src {}\n", peer->subnet.text(), name, topology.gateway().text());
  }
  for (const Subnet& subnet : routes_) {
    if (!wanted.contains(subnet)) commands += fmt::format("route delete {} dev {}\n", subnet.text(), name);
  }
  CO_TRY(co_await run_batch(run_folder_, "ip", std::move(commands)));
  routes_ = std::move(wanted);
  co_return {};
}

Task<Result<>> WireGuard::follow_handshakes(std::int64_t tick) {
  Semaphore::Turn turn(one_change_);
  co_await turn.wait();
  bool is_look_due = false;
  for (auto& [key, ticks] : awaited_) {
    if (++ticks == ticks_until_overdue && changing_keys_.contains(key)) ask_for_update_();
    is_look_due |= std::has_single_bit(static_cast<std::uint64_t>(ticks)) && ticks <= ticks_between_looks;
    is_look_due |= tick % ticks_between_looks == 0;
  }
  if (!is_look_due || !fault_.empty()) co_return {};
  CO_TRY_LET(state, co_await read_wireguard_device());
  std::set<std::string> proven = proven_keys_;
  WireGuardPeers retried;
  for (const auto& [key, ticks] : awaited_) {
    if (state.handshakes.contains(key)) {
      if (changing_keys_.contains(key)) proven.insert(key);
    } else if (is_turn_to_retry(ticks, state.public_key < key) && peers_.contains(key)) {
      retried[key] = peers_[key];
    }
  }
  std::erase_if(awaited_, [&](const auto& entry) { return state.handshakes.contains(entry.first); });
  if (proven != proven_keys_) {
    keep_proven(std::move(proven));
    ask_for_update_();
  }
  // Only a peer that is added anew starts a handshake at once.
  CO_TRY(co_await change_wireguard_peers(peer_changes(retried, {})));
  co_return co_await change_wireguard_peers(peer_changes({}, retried));
}

Task<> WireGuard::watch() {
  const std::string name = wireguard_name();
  for (std::int64_t tick = 1;; ++tick) {
    co_await sleep(handshake_tick);
    if (interface_ == 0) continue;
    // The interface goes when wireguard-go dies.
    if (interface_ == interface_number(name) && co_await follow_handshakes(tick)) continue;
    invalidate();
    ask_for_update_();
  }
}

}  // namespace drover
