#pragma once

#include "controllers/autoscaling/meter.hpp"

// The GPUs' part in the reply to `GET usage`. A figure that was not measured is left out.

namespace drover {

/// Of all the replica's GPUs together.
json::object gpu_usage_of(const State& state, const Replica& replica, const Meter& meter);
/// Of each of the node's GPUs, with the replicas that have it.
json::array gpu_usage_of(const NodeView& node, const Meter& meter);

}  // namespace drover
