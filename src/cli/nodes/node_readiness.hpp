#pragma once

#include "cli/client/client.hpp"
#include "model/node.hpp"

namespace drover {

/// Why containers on the node cannot reach those on the others. Empty if they can.
std::string traffic_fault_of(const Node& node);

struct ReadinessGoal {
  /// Without it, Ready is enough.
  bool needs_traffic = true;
  /// How long it must stay so. The status that an agent has left behind outlasts its restart.
  Duration steady_for{};
  Duration timeout{};
};

/// Waits until the node's agent is connected and the node is ready. An error says what was amiss last.
Task<Result<>> until_node_is_ready(Client& client, std::string name, ReadinessGoal goal);

}  // namespace drover
