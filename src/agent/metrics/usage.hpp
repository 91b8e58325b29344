#pragma once

#include "agent/host.hpp"

namespace drover {

/// By a replica's uid: its containers that run, the sandbox first.
using Measurable = NameMap<std::vector<ContainerFacts>>;

/// Measures what the query asks for, and sends that down the tunnel.
Task<> serve_usage(Host& host, wire::UsageQuery query, Measurable replicas, StreamPtr tunnel);

}  // namespace drover
