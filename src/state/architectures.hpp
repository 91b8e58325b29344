#pragma once

#include <set>

#include "state/state.hpp"

namespace drover {

/// As its engine names it. Empty for a simulated node.
std::string_view architecture_of(const Node& node);
/// The same, and empty if the node is not known.
std::string architecture_of(const State& state, std::string_view node);
/// The architectures of all real nodes.
std::set<std::string> architectures_in(const State& state);

bool runs_on_some_node(const State& state, const ImagePin& pin);

/// Which nodes can run a Revision's images. An image that no node runs natively excludes none, since they may emulate.
class ImageFit {
 public:
  ImageFit() = default;
  ImageFit(const State& state, const Revision& revision);

  /// The name of an image that the node cannot run, or null. It lives as long as the Revision.
  const std::string* foreign_to(const Node& node) const;
  bool may_exclude_nodes() const { return !limiting_.empty(); }

 private:
  std::vector<const ImagePins::value_type*> limiting_;
};

}  // namespace drover
