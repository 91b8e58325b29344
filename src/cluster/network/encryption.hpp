#pragma once

#include "state/state.hpp"

namespace drover {

/// Corrects what an agent has reported of its node's encryption. `node` still has the status from before the report.
/// An agent can neither return its node to clear text nor take another node's key.
void settle_encryption(const State& state, const Node& node, NodeStatus& reported);

}  // namespace drover
