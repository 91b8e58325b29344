#pragma once

#include "agent/host.hpp"

namespace drover {

/// Wherever the engine would give the container a nameless volume, which an update would leave behind, this makes one
/// that belongs to the replica's seat. It gives their `HostConfig.Mounts`. `image_paths` are the image's VOLUMEs.
Task<Result<json::array>> prepare_seat_volumes(const Errand& errand, const Container& container, Strings image_paths);

/// The labels by which a volume is found to be the seat's.
Labels seat_volume_marks(const Errand& errand, const std::string& name, const std::string& path);

/// All that the seat has: each one's path, by its Volume's name.
Task<Result<NameMap<std::string>>> find_seat_volumes(const Errand& errand);

}  // namespace drover
