#include "cluster/encryption.hpp"

#include "base/key_pair.hpp"

namespace drover {
namespace {

constexpr std::int64_t first_protocol_with_wireguard = 3;

bool is_public_key_taken(const State& state, const std::string& key) {
  return std::ranges::any_of(state.nodes_by_load(),
                             [&](const NodeView* view) { return view->node->status.network.public_key == key; });
}

}  // namespace

void settle_encryption(const State& state, const Node& node, NodeStatus& reported) {
  const NodeNetwork& before = node.status.network;
  NodeNetwork& network = reported.network;
  // WireGuard knows a peer by its key alone, so a second node with that key would draw the first one's traffic.
  if (!network.public_key.empty() && network.public_key != before.public_key &&
      (!is_curve25519_key(network.public_key) || is_public_key_taken(state, network.public_key))) {
    network.public_key.clear();
    network.failure =
        "its WireGuard key is malformed or another node's; delete wireguard.key in its data folder, and restart it";
  }
  const bool must_encrypt = state.network_settings().encrypts() && network.mode == NetworkMode::routed;
  const bool can_encrypt = must_encrypt && reported.protocol() >= first_protocol_with_wireguard;
  // Giving it a subnet would open every node to clear text.
  if (must_encrypt && !can_encrypt && !before.subnet) {
    network.mode = NetworkMode::none;
    network.failure = "its agent is too old for an encrypted cluster; upgrade Drover there";
  }
  const bool is_new_to_network = !before.subnet || before.mode != NetworkMode::routed;
  network.is_encrypted = can_encrypt && (network.is_encrypted || before.is_encrypted || is_new_to_network);
}

}  // namespace drover
