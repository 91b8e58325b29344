#include "state/architectures.hpp"

namespace drover {

std::string_view architecture_of(const Node& node) {
  const std::string* architecture = lookup(node.status.engine_labels, "architecture");
  return architecture == nullptr || node.is_simulated() ? std::string_view() : *architecture;
}

std::string architecture_of(const State& state, std::string_view node) {
  const auto* known = state.get<Node>("", node);
  return std::string(known == nullptr ? "" : architecture_of(*known));
}

std::set<std::string> architectures_in(const State& state) {
  std::set<std::string> all;
  for (const NodeView* view : state.nodes_by_load()) all.emplace(architecture_of(*view->node));
  all.erase("");
  return all;
}

bool runs_on_some_node(const State& state, const ImagePin& pin) {
  return std::ranges::any_of(state.nodes_by_load(),
                             [&](const NodeView* view) { return pin.runs_on(architecture_of(*view->node)); });
}

ImageFit::ImageFit(const State& state, const Revision& revision) {
  for (const auto& entry : revision.spec.images) {
    if (!entry.second.architectures.empty() && runs_on_some_node(state, entry.second)) limiting_.push_back(&entry);
  }
}

const std::string* ImageFit::foreign_to(const Node& node) const {
  for (const auto* entry : limiting_) {
    if (!entry->second.runs_on(architecture_of(node))) return &entry->first;
  }
  return nullptr;
}

}  // namespace drover
