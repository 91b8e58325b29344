#include "cluster/network/encryption.hpp"

#include "base/key_pair.hpp"

namespace drover {
namespace {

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
  const bool is_new_to_network = !before.subnet || before.mode != NetworkMode::routed;
  network.is_encrypted = must_encrypt && (network.is_encrypted || before.is_encrypted || is_new_to_network);
}

}  // namespace drover
