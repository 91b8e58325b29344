#pragma once

#include "agent/host.hpp"

namespace drover {

/// For a replica that a project wrote: changes the container's spec so that no link can lead one of its host
/// paths out of those that are allowed. It fails if a link does so now.
Task<Result<>> confine_host_paths(const AssignmentContext& context, const Container& container, ContainerSpec& spec);

/// Call it before a container that exists is started again. As `VolumeDriver::restore_host_paths`.
Task<Result<bool>> restore_host_paths(const AssignmentContext& context, const Container& container, std::string id);

}  // namespace drover
