#pragma once

#include "agent/host.hpp"

namespace drover {

/// Makes a container through which the engine reads and writes the Docker volume at `folder`, and gives its id. A
/// replica has one at a time, and the caller removes it.
Task<Result<std::string>> create_copy_helper(const AssignmentContext& context, std::string volume,
                                             std::string_view folder);

/// Fails if a volume that held its data is gone, since the engine would make an empty one in its place.
Task<Result<>> check_kept_volumes(const AssignmentContext& context);

/// Makes all that a container mounts, and gives its `HostConfig.Mounts`. `image_paths` are its image's VOLUMEs.
Task<Result<json::array>> prepare_mounts(const AssignmentContext& context, const Container& container,
                                         Strings image_paths);

/// The same for the holder of the network, which also keeps the volumes in memory mounted.
Task<Result<json::array>> prepare_holder_mounts(const AssignmentContext& context);

}  // namespace drover
