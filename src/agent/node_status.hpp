#pragma once

#include "agent/host.hpp"

namespace drover {

/// All the GPUs of the host, by `--capacity` or as they were found.
std::vector<Gpu> gpus_of(const AgentSettings& settings, const EngineFacts& engine);

NodeStatus status_with_engine(const Host& host, const EngineFacts& engine, const Inventory& inventory);
NodeStatus status_without_engine(const Error& why);

}  // namespace drover
