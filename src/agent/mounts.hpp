#pragma once

#include "agent/host.hpp"

namespace drover {

/// Makes all that a container mounts, and gives its `HostConfig.Mounts`. Each of `image_paths` that nothing else covers
/// gets a volume of the replica's seat, where the engine would have made a nameless one that an update leaves behind.
Task<Result<json::array>> prepare_mounts(const Errand& errand, const Container& container, Strings image_paths);

/// The volumes that the replica's seat has for its images' own VOLUMEs: each one's path, by its Volume's name.
Task<Result<NameMap<std::string>>> find_image_volumes(const Errand& errand);

}  // namespace drover
