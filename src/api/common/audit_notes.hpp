#pragma once

#include <vector>

#include "cluster/audit/entry.hpp"
#include "io/http.hpp"

// A handler may know better than the path which objects it has changed. It says so in its reply, which is all that
// comes back from a snapshot, and the router takes that out again for the audit log.

namespace drover {

void attach_audit_notes(HttpResponse& response, const std::vector<AuditAction>& actions);
/// Nothing if the handler attached none. An empty list means that it changed nothing.
std::optional<std::vector<AuditAction>> take_audit_notes(HttpResponse& response);

/// The status that the client will see.
int status_of(const Result<HttpResponse>& response);

}  // namespace drover
