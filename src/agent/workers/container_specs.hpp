#pragma once

#include "agent/host.hpp"

namespace drover {

/// The spec of one container of the replica's template. `sandbox` is null if the container is to be its own.
Result<ContainerSpec> container_spec(const AssignmentContext& context, const Container& container,
                                     std::vector<MountSpec> mounts, const ContainerFacts* sandbox);

/// The spec of a container from `docker run`: what its client sent, with our labels and its GPUs.
ContainerSpec manual_container_spec(const AssignmentContext& context);

/// The spec of the sandbox that all the containers of the replica share.
SandboxSpec sandbox_spec(const AssignmentContext& context, std::vector<MountSpec> mounts);

}  // namespace drover
