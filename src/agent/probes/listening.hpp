#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// The TCP ports on which a running container takes connections from others, in order. Ports that the kernel hands out
/// are left out, since they differ with each run. Nothing if this agent cannot see the container's processes.
std::optional<std::vector<std::int64_t>> listening_ports_of(const ContainerFacts& container);

}  // namespace drover
