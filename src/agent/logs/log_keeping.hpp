#pragma once

#include "agent/host.hpp"

namespace drover {

/// The labels that say whose log a container's is. They are on the container too, because an agent that finds a
/// container of a replica that the server has forgotten has nothing else to go by. Empty without a bundle.
Labels log_owner_labels(const AssignmentContext& context);

/// Copies the end of a stopped container's log to the node's archive, and then removes the container. A log that cannot
/// be kept is warned of, and does not hold up the removal.
Task<Result<>> keep_log_and_remove(const AssignmentContext& context, std::string id);

/// Removes expired logs from the node's archive, until it is cancelled.
Task<> expire_kept_logs(Host& host);

}  // namespace drover
