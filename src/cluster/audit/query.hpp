#pragma once

#include <vector>

#include "cluster/access/access.hpp"
#include "cluster/audit/entry.hpp"

namespace drover {

/// Empty members let everything through.
struct AuditQuery {
  Time since;
  std::string user;
  std::string ns;
  /// Only this many of the newest.
  std::optional<std::int64_t> tail;
};

/// Admins may read all of the log, and leads what happened in the namespaces that they lead.
Result<> authorize_audit(const Caller& reader, const AuditQuery& query);

/// The entries that match and that the reader may see, oldest first. It may pass over the whole log.
std::vector<AuditEntry> find_audit_entries(const State& state, const Caller& reader, const AuditQuery& query);

}  // namespace drover
