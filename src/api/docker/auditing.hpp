#pragma once

#include <vector>

#include "api/docker/call.hpp"
#include "cluster/audit/entry.hpp"

namespace drover::docker {

/// What the audit log is to say of a request that has been answered with `status`. It is nothing for a read that was
/// allowed. `route` is the path in the route table, or the request's own if none matches.
std::vector<AuditAction> actions_to_audit(std::string_view route, const Call& call, int status);

}  // namespace drover::docker
