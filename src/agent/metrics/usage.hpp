#pragma once

#include "agent/host.hpp"

namespace drover {

struct MeasuredReplica {
  /// Those that run, the sandbox first.
  std::vector<ContainerFacts> containers;
  Strings gpus;
  /// In thousandths of each.
  std::int64_t gpu_share = 0;
};

/// By a replica's uid.
using Measurable = NameMap<MeasuredReplica>;

/// Measures what the query asks for, and sends that down the tunnel.
Task<> serve_usage(Host& host, wire::UsageQuery query, Measurable replicas, StreamPtr tunnel);

}  // namespace drover
