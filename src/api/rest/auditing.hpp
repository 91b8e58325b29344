#pragma once

#include <vector>

#include "api/rest/routes.hpp"
#include "cluster/audit/entry.hpp"

namespace drover {

/// What the audit log is to say of a request that has been answered. It is nothing for a read or a dry run that was
/// allowed. `route` is null if the path does not take the method.
std::vector<AuditAction> actions_to_audit(const RestRoute* route, const Call& call, Result<HttpResponse>& response);

/// What an apply has changed, from its reply.
std::vector<AuditAction> actions_of_apply(const json::object& reply);
/// What a POST has made. A ScaleRequest stands for the workloads that it scales.
std::vector<AuditAction> actions_of_creation(const Object& created);

}  // namespace drover
