#include "agent/network/tunnels/wireguard_device.hpp"

#include "agent/network/topology.hpp"
#include "base/waiting.hpp"
#include "io/child.hpp"
#include "io/interfaces.hpp"

namespace drover {
namespace {

constexpr std::size_t most_words_in_a_call = 4000;
/// A NAT or a stateful firewall commonly forgets a UDP flow after 30 s.
constexpr const char* keepalive_seconds = "25";

/// `wg` would wait for ever on a wireguard-go that hangs.
Task<Result<std::string>> run_wg(const char* verb, Strings words) {
  words.insert(words.begin(), {"wg", verb, wireguard_name()});
  return with_timeout(20s, run_program(std::move(words)));
}

Task<Result<>> add_wireguard_link() {
  if (!has_program("wg")) co_return fail(Code::failed, "wg is not on its PATH; install wireguard-tools");
  const std::string name = wireguard_name();
  if (co_await run_program({"ip", "link", "add", "name", name, "type", "wireguard"})) co_return {};
  if (!has_program("wireguard-go"))
    co_return fail(Code::failed, "its kernel has no WireGuard, and wireguard-go is not on its PATH; install either");
  // In a session of its own, no signal to the agent's terminal reaches it. With a LOG_LEVEL it would keep our pipe
  // open.
  CO_TRY(co_await with_timeout(20s, run_program({"setsid", "--wait", "wireguard-go", name}, {{"LOG_LEVEL", ""}})));
  co_return {};
}

}  // namespace

WireGuardState WireGuardState::parse(std::string_view dump) {
  constexpr std::size_t columns_of_device = 4;
  constexpr std::size_t columns_of_peer = 8;
  WireGuardState state;
  for (const std::string_view line : split(dump, '\n')) {
    const std::vector<std::string_view> columns = split(line, '\t');
    if (columns.size() == columns_of_device) {
      state.public_key = columns[1];
      state.port = parse_integer(columns[2]).value_or(0);
    }
    if (columns.size() != columns_of_peer) continue;
    const std::string key(columns[0]);
    state.peers[key] = {Subnet::parse(columns[3]).value_or(Subnet()),
                        std::string(columns[2] == "(none)" ? "" : columns[2])};
    if (const std::int64_t seconds = parse_integer(columns[4]).value_or(0); seconds != 0)
      state.handshakes[key] = Time(std::chrono::seconds(seconds));
  }
  return state;
}

std::vector<Strings> peer_changes(const WireGuardPeers& before, const WireGuardPeers& after) {
  std::vector<Strings> calls;
  const auto add = [&](const Strings& words) {
    if (calls.empty() || calls.back().size() >= most_words_in_a_call) calls.emplace_back();
    calls.back().insert(calls.back().end(), words.begin(), words.end());
  };
  for (const auto& [key, peer] : before) {
    if (!after.contains(key)) add({"peer", key, "remove"});
  }
  for (const auto& [key, peer] : after) {
    if (const WireGuardPeer* was = lookup(before, key); was != nullptr && *was == peer) continue;
    // The keepalive also makes WireGuard shake hands at once, before there is any traffic.
    Strings words{"peer", key, "allowed-ips", peer.subnet.text(), "persistent-keepalive", keepalive_seconds};
    if (!peer.endpoint.empty()) words.insert(words.end(), {"endpoint", peer.endpoint});
    add(words);
  }
  return calls;
}

std::string wireguard_name() {
  return fmt::format("{}{:06x}", wireguard_prefix, parse_integer(network_namespace_id()).value_or(0) % 0x1000000);
}

Task<Result<>> create_wireguard_device(std::string key_file, std::int64_t port) {
  // wireguard-go takes its port only when the interface comes up, and tells nobody if it cannot.
  for (int tries = 0; !is_port_free("udp", port); ++tries) {
    // The port may be held by a wireguard-go that is just ending.
    if (tries == 10)
      co_return fail(Code::failed, "UDP port {} is in use; free it, or change wireguardPort of the ClusterNetwork",
                     port);
    co_await sleep(20ms);
  }
  CO_TRY(co_await add_wireguard_link());
  CO_TRY(co_await run_wg("set", {"private-key", key_file, "listen-port", std::to_string(port)}));
  co_return {};
}

Task<> delete_wireguard_device() {
  const std::string name = wireguard_name();
  if (interface_number(name) != 0) (void)co_await run_program({"ip", "link", "delete", name});
}

Task<Result<WireGuardState>> read_wireguard_device() {
  const Result<std::string> dump = co_await run_wg("show", {"dump"});
  // The error would quote the output, which starts with the private key.
  if (!dump) co_return fail(Code::failed, "wg cannot read the interface {}", wireguard_name());
  co_return WireGuardState::parse(*dump);
}

Task<Result<>> change_wireguard_peers(std::vector<Strings> changes) {
  for (Strings& words : changes) CO_TRY(co_await run_wg("set", std::move(words)));
  co_return {};
}

}  // namespace drover
