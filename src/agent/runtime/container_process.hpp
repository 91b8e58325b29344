#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// The folder in /proc of the container's first process. Nothing if the runtime's pids are not this agent's, as when
/// the runtime is on another host.
std::optional<std::string> proc_folder_of(const ContainerFacts& container);

/// `Runtime::dial` for any runtime whose containers are processes.
Task<Result<StreamPtr>> dial_sandbox(ContainerFacts sandbox, std::uint16_t port, DialTarget target);

}  // namespace drover
