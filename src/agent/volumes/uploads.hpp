#pragma once

#include "agent/host.hpp"

namespace drover {

/// Fills the volume of each Upload that this container is the first of its replica to mount. Call it once the container
/// `id` has been made, since only that can say which number its user's name stands for, and before it first starts.
Task<Result<>> unpack_uploads(const AssignmentContext& context, const Container& container, std::string id);

}  // namespace drover
