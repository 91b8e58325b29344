#pragma once

#include <array>

#include "model/object.hpp"

namespace drover {

enum class NodePhase : std::uint8_t { not_ready, ready };
constexpr std::array<std::string_view, 2> names_of(NodePhase /*unused*/) { return {"NotReady", "Ready"}; }

struct NodeStatus {
  NodePhase phase = NodePhase::not_ready;
  std::string message;
  NameMap<Quantity> capacity;
  NameMap<Quantity> allocatable;
  Labels agent_labels;
  std::string agent_version;
  std::string engine_version;

  static void describe(Fields<NodeStatus>& fields);
};

struct Node : Resource<Node> {
  NodeStatus status;

  bool is_ready() const { return status.phase == NodePhase::ready; }
  bool is_simulated() const { return status.agent_labels.contains(simulated_label); }

  static const Kind& info();
  static void describe(Fields<Node>& fields);
};

}  // namespace drover
