#include "dispatcher/membership.hpp"

namespace drover {
namespace {

Failure name_is_taken(std::string_view name) {
  return fail(
      Code::conflict,
      "another host is the node {0}; choose a name with --name, or if that host is gone: drover node remove {0}", name);
}

}  // namespace

Result<> enrol(Transaction& transaction, const std::string& name, const std::string& key) {
  const auto* node = transaction.state().get<Node>("", name);
  if (node == nullptr) {
    Node fresh;
    fresh.meta.name = name;
    fresh.status.agent_protocol = current_agent_protocol;
    fresh.status.message = "its agent has not connected yet";
    node = &transaction.create(std::move(fresh));
  }
  if (node->is_simulated() || (!node->status.identity.key.empty() && node->status.identity.key != key))
    return name_is_taken(name);
  transaction.edit(*node, [&](Node& joined) { joined.status.identity = {key, true}; });
  return {};
}

Result<> check_agent(const State& state, const Peer& peer) {
  const auto* node = state.get<Node>("", peer.node);
  if (peer.is == Peer::Is::own_node)
    return node == nullptr || node->status.identity.key.empty() || node->status.identity.key == peer.key
               ? Result<>()
               : name_is_taken(peer.node);
  if (peer.is != Peer::Is::node) return fail(Code::unauthorized, "this takes a node's certificate");
  if (node == nullptr || node->status.identity.key != peer.key)
    return fail(Code::expired, "the node {} has been removed from the cluster", peer.node);
  return {};
}

}  // namespace drover
