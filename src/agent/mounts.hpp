#pragma once

#include "agent/host.hpp"

namespace drover {

/// Fails if a volume that held its data is gone, since the engine would make an empty one in its place.
Task<Result<>> check_kept_volumes(const Errand& errand);

/// Makes all that a container mounts, and gives its `HostConfig.Mounts`. `image_paths` are its image's VOLUMEs.
Task<Result<json::array>> prepare_mounts(const Errand& errand, const Container& container, Strings image_paths);

/// The same for the holder of the network, which also keeps the volumes in memory mounted.
Task<Result<json::array>> prepare_holder_mounts(const Errand& errand);

}  // namespace drover
