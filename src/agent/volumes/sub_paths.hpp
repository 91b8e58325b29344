#pragma once

#include "agent/host.hpp"

namespace drover {

/// Prepares a mount with a `subPath` of a volume. As in Kubernetes, a part
/// that is missing is made as a folder with the mode of the volume's own.
Task<Result<MountSpec>> prepare_sub_path(const AssignmentContext& context, const Container& container,
                                         const Mount& mount);

/// Call it before a container that exists is started again: a reboot undoes what its parts are mounted through.
Task<Result<>> restore_sub_paths(const AssignmentContext& context, const Container& container, std::string id);

/// Whether the mount is of a part of a volume that containers may write to.
bool is_sub_path_of_data(const AssignmentContext& context, const Mount& mount);

}  // namespace drover
