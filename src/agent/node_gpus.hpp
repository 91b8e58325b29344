#pragma once

#include "agent/host.hpp"

namespace drover {

/// Whether any of the host's GPUs count, as they were found or by `--capacity`.
bool counts_gpus(const AgentSettings& settings, const GpuFacts& facts);

/// What the containers hold that the server does not know of.
std::vector<GpuClaim> foreign_gpu_claims(const Host& host, const Inventory& inventory);

/// Sets all that a node's status says of its GPUs. The server then takes out those that are withdrawn.
void describe_gpus(const Host& host, const std::vector<GpuClaim>& claims, NodeStatus& status);

}  // namespace drover
