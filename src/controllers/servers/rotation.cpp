#include "controllers/servers/rotation.hpp"

#include "base/encoding.hpp"
#include "base/key_pair.hpp"

namespace drover {

std::string cluster_key_id(std::string_view key) {
  return short_hash(fmt::format("id of the cluster key {}", key), 16);
}

Result<std::string> open_key_ring(std::string_view ring, std::string_view private_key, std::string_view old_key) {
  const json::value entries = parse_json(ring).value_or(nullptr);
  const std::string entry = from_base64(Peek(entries)[curve25519_public_key(private_key)].text()).value_or("");
  std::optional<std::string> key = unseal(old_key, key_ring_key, unseal_with(private_key, entry).value_or(""));
  if (key) return std::move(*key);
  return fail(
      Code::failed,
      "cannot open the store: it does not open with this cluster key, which may be from before a rotation; copy "
      "the key file of a running server, or join again");
}

Task<Result<>> rotate_cluster_key(Cluster& cluster, ServerRoster& roster) {
  CO_TRY(roster.note_own_facts());
  const std::string& old_key = cluster.codec().cluster_key();
  std::string key = secure_bytes(cluster_key_size);
  json::object ring;
  for (const ClusterServer* server : cluster.state().view<ClusterServer>()) {
    const ServerFacts& facts = server->status.facts;
    if (facts.cluster_key_id != cluster_key_id(old_key))
      co_return fail(Code::conflict,
                     "{} has not stored the present key, and would be shut out; start it and see its log, or remove it",
                     server->title());
    // Otherwise a server that was stolen would be handed the key that is meant to shut it out.
    if (server->status.phase == ServerPhase::lost)
      co_return fail(Code::conflict, "{} is Lost; start it, or run: drover cluster remove-server {}", server->title(),
                     server->meta.name);
    ring[facts.public_key] = to_base64(seal_for(facts.public_key, seal(old_key, key_ring_key, key)));
  }
  CO_TRY(co_await cluster.change_cluster_key(std::move(key), to_json(ring)));
  co_return roster.note_own_facts();
}

Task<Result<>> begin_authority_rotation(Cluster& cluster) {
  Identity identity = cluster.identity();
  if (identity.is_rotating())
    co_return fail(Code::conflict, "a rotation is under way; end it with: drover cluster rotate-authority --finish");
  // Clients look an authority up by its name.
  const std::string name = fmt::format("Drover cluster {} {}", identity.id, to_hex(secure_bytes(4)));
  identity.former = std::exchange(identity.authority, make_authority(name, cluster.loop().now()));
  co_return co_await cluster.change_identity(std::move(identity));
}

Strings laggards_of_rotation(const Cluster& cluster, const Dispatcher& nodes, const ServerRoster& roster) {
  Strings titles;
  for (const std::string& server : roster.servers_on_old_authority()) titles.push_back(qualified("server", server));
  for (const Node* node : cluster.state().view<Node>()) {
    if (node->status.identity.joined && !node->is_simulated() && !nodes.has_newest_authority(node->meta.name))
      titles.push_back(node->title());
  }
  return titles;
}

Task<Result<>> drop_former_authority(Cluster& cluster) {
  Identity identity = cluster.identity();
  identity.former = {};
  return cluster.change_identity(std::move(identity));
}

}  // namespace drover
