#pragma once

#include "agent/host.hpp"

namespace drover {

/// All the GPUs of the host, by `--capacity` or as they were found.
std::vector<Gpu> gpus_of(const AgentSettings& settings, const RuntimeFacts& runtime);

NodeStatus status_with_runtime(const Host& host, const RuntimeFacts& runtime, const Inventory& inventory);
NodeStatus status_without_runtime(const Error& why);

}  // namespace drover
