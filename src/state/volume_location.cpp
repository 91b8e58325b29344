#include "state/volume_location.hpp"

#include "state/indexes/volumes.hpp"

namespace drover {
namespace {

VolumeLocation on_node(const State& state, const std::string& node, const std::string& engine_name) {
  const NodeView* view = state.node(node);
  const std::string* user = view == nullptr ? nullptr : lookup(view->node->status.volumes, engine_name);
  if (user == nullptr || user->empty()) return {node, user != nullptr};
  return {node, true,
          fmt::format("the Docker volume {} on {} is in use by the container {}, which is not Drover's; stop that, or "
                      "use another volume",
                      quote(engine_name), node, quote(*user))};
}

VolumeLocation among(const State& state, const Strings& nodes, const std::string& engine_name,
                     std::string_view how_to_choose) {
  if (nodes.empty()) return {};
  if (nodes.size() == 1) return on_node(state, nodes.front(), engine_name);
  return {"", true,
          fmt::format("the Docker volume {} is on several nodes: {}; choose one {}", quote(engine_name),
                      join_some(nodes, 10), how_to_choose)};
}

}  // namespace

VolumeLocation locate_volume(const State& state, std::string_view ns, const std::string& name) {
  const auto* volume = state.get<Volume>(ns, name);
  const std::string engine_name = volume == nullptr ? default_engine_name(ns, name) : volume->on_engine().engine_name;
  if (volume != nullptr && !(volume->status.node + volume->spec.node).empty()) {
    VolumeLocation found =
        on_node(state, volume->status.node.empty() ? volume->spec.node : volume->status.node, engine_name);
    found.exists |= volume->status.seen;
    return found;
  }
  Strings nodes;
  for (const Node* node : state.nodes_with_volume(engine_name)) {
    if (!has_stale_copy(state, engine_name, node->meta.name)) nodes.push_back(node->meta.name);
  }
  if (nodes.empty() && volume != nullptr && volume->spec.is_external)
    return {.objection = fmt::format("no node has the external Docker volume {}", quote(engine_name))};
  return among(state, nodes, engine_name, "in the Volume's spec.node");
}

VolumeLocation locate_engine_volume(const State& state, std::string_view ns, const std::string& name,
                                    const Placement& placement) {
  const ObjectSet<Node>& holders = state.nodes_with_volume(name);
  const bool is_narrowed = std::ranges::any_of(holders, [&](const Node* node) { return placement.admits(*node, ns); });
  Strings nodes;
  for (const Node* node : holders) {
    if ((!is_narrowed || placement.admits(*node, ns)) && !has_stale_copy(state, name, node->meta.name))
      nodes.push_back(node->meta.name);
  }
  return among(state, nodes, name, "in placement.nodes, or by a constraint");
}

const Strings& stale_copies_of(const State& state, std::string_view engine_name) {
  static const Strings none;
  const auto* record = state.get<StaleCopies>("", StaleCopies::name_for(engine_name));
  return record == nullptr ? none : record->nodes;
}

bool has_stale_copy(const State& state, std::string_view engine_name, std::string_view node) {
  return std::ranges::count(stale_copies_of(state, engine_name), node) > 0;
}

std::vector<const StaleCopies*> stale_copies_of_identity(const State& state, std::string_view ns,
                                                         std::string_view identity_slot) {
  const std::string key = qualified(ns, identity_slot);
  std::vector<const StaleCopies*> found;
  for (const ObjectPtr& record : state.list(StaleCopies::info())) {
    if (record->as<StaleCopies>()->identity_slot == key) found.push_back(record->as<StaleCopies>());
  }
  return found;
}

std::vector<const Volume*> volumes_of(const State& state, const Replica& replica) {
  const ObjectSet<Volume>& own = state.index<VolumeIndex>().of_identity(replica.meta.ns, replica.spec.identity_slot);
  std::vector<const Volume*> volumes(own.begin(), own.end());
  for (const std::string& name : state.revision_of(replica).needs.volumes) {
    const auto* volume = state.get<Volume>(replica.meta.ns, name);
    if (volume != nullptr && !own.contains(volume)) volumes.push_back(volume);
  }
  return volumes;
}

bool is_missing_from_its_node(const State& state, const Volume& volume) {
  const auto* node = state.get<Node>("", volume.status.node);
  return volume.status.seen && node != nullptr && node->is_ready() &&
         !node->status.volumes.contains(volume.on_engine().engine_name);
}

bool has_left_its_node(const Replica& replica) {
  if (replica.spec.run && replica.is_idle()) return true;
  return replica.is_terminating() && replica.status.phase == Phase::stopped &&
         (replica.spec.run || replica.spec.stop->remains == Remains::removed);
}

std::vector<const Replica*> live_users_of(const State& state, const Volume& volume) {
  const NodeView* node = state.node(volume.status.node);
  std::vector<const Replica*> users = node == nullptr ? std::vector<const Replica*>() : node->members();
  std::erase_if(users,
                [&](const Replica* replica) { return !state.uses(*replica, volume) || has_left_its_node(*replica); });
  return users;
}

bool is_unmade(const State& state, const Volume& volume) {
  const NodeView* view = volume.status.is_provisional ? state.node(volume.status.node) : nullptr;
  if (view == nullptr || !view->node->is_ready()) return false;
  // A node reports its replicas a moment before its volumes.
  return std::ranges::none_of(live_users_of(state, volume),
                              [](const Replica* user) { return user->status.phase == Phase::running; });
}

}  // namespace drover
