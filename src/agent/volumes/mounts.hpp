#pragma once

#include "agent/host.hpp"

namespace drover {

/// Fails if a volume that held its data is gone, since the runtime would make an empty one in its place.
Task<Result<>> check_kept_volumes(const AssignmentContext& context);

/// Makes all that a container mounts, and gives its mounts. `image_paths` are its image's VOLUMEs.
Task<Result<std::vector<MountSpec>>> prepare_mounts(const AssignmentContext& context, const Container& container,
                                                    Strings image_paths);

/// The same for a sandbox, which keeps the volumes in memory mounted.
Task<Result<std::vector<MountSpec>>> prepare_sandbox_mounts(const AssignmentContext& context);

}  // namespace drover
