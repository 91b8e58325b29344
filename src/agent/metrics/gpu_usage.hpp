#pragma once

#include "agent/metrics/usage.hpp"

namespace drover {

/// Adds `wire::gpu_metrics` for each of the node's GPUs, and for those of `replicas` that have any.
void measure_gpus(const Host& host, const wire::UsageQuery& query, const Measurable& replicas, wire::Usage& usage);

}  // namespace drover
