#include "state/whereabouts.hpp"

namespace drover {
namespace {

Whereabouts on_node(const State& state, const std::string& node, const std::string& engine_name) {
  const NodeView* view = state.node(node);
  const std::string* user = view == nullptr ? nullptr : lookup(view->node->status.volumes, engine_name);
  if (user == nullptr || user->empty()) return {node, user != nullptr};
  return {node, true,
          fmt::format("the Docker volume {} on {} is in use by the container {}, which is not Drover's; stop that, or "
                      "use another volume",
                      quote(engine_name), node, quote(*user))};
}

Whereabouts among(const State& state, const Strings& nodes, const std::string& engine_name,
                  std::string_view how_to_choose) {
  if (nodes.empty()) return {};
  if (nodes.size() == 1) return on_node(state, nodes.front(), engine_name);
  return {"", true,
          fmt::format("the Docker volume {} is on several nodes: {}; choose one {}", quote(engine_name),
                      join_some(nodes, 10), how_to_choose)};
}

}  // namespace

Whereabouts locate_volume(const State& state, std::string_view ns, const std::string& name) {
  const auto* volume = state.get<Volume>(ns, name);
  const std::string engine_name = volume == nullptr ? default_engine_name(ns, name) : volume->on_engine().engine_name;
  if (volume != nullptr && !(volume->status.node + volume->spec.node).empty()) {
    Whereabouts found =
        on_node(state, volume->status.node.empty() ? volume->spec.node : volume->status.node, engine_name);
    found.exists |= volume->status.seen;
    return found;
  }
  Strings nodes;
  for (const Node* node : state.nodes_with_volume(engine_name)) nodes.push_back(node->meta.name);
  if (nodes.empty() && volume != nullptr && volume->spec.is_external)
    return {.objection = fmt::format("no node has the external Docker volume {}", quote(engine_name))};
  return among(state, nodes, engine_name, "in the Volume's spec.node");
}

Whereabouts locate_engine_volume(const State& state, std::string_view ns, const std::string& name,
                                 const Placement& placement) {
  const ObjectSet<Node>& holders = state.nodes_with_volume(name);
  const bool is_narrowed = std::ranges::any_of(holders, [&](const Node* node) { return placement.admits(*node, ns); });
  Strings nodes;
  for (const Node* node : holders) {
    if (!is_narrowed || placement.admits(*node, ns)) nodes.push_back(node->meta.name);
  }
  return among(state, nodes, name, "in placement.nodes, or by a constraint");
}

}  // namespace drover
