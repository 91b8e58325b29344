#pragma once

#include "agent/host.hpp"

namespace drover {

/// Wherever the runtime would give the container an anonymous volume, which an update would leave behind, this makes
/// one that belongs to the replica's identity slot. It gives their mounts. `image_paths` are the image's VOLUMEs.
Task<Result<std::vector<MountSpec>>> prepare_identity_volumes(const AssignmentContext& context,
                                                              const Container& container, Strings image_paths);

/// The labels by which a volume is found to be the identity slot's.
Labels identity_volume_labels(const AssignmentContext& context, const std::string& name, const std::string& path);

/// All that the identity slot has: each one's path, by its Volume's name.
Task<Result<NameMap<std::string>>> find_identity_volumes(const AssignmentContext& context);

}  // namespace drover
