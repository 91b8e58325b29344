#include "cluster/audit/query.hpp"

#include <algorithm>

#include "model/audit.hpp"

namespace drover {
namespace {

bool may_audit(const Caller& reader, const std::string& ns) {
  return reader.role == Role::admin || std::ranges::count(reader.leads, ns) > 0;
}

bool matches_audit_query(const AuditEntry& entry, const AuditQuery& query) {
  return entry.time >= query.since && (query.user.empty() || entry.user == query.user) &&
         (query.ns.empty() || entry.action.ns == query.ns);
}

}  // namespace

Result<> authorize_audit(const Caller& reader, const AuditQuery& query) {
  if (reader.role != Role::admin && reader.leads.empty())
    return forbid(reader, "read the audit log, which is for admins and leads");
  if (query.ns.empty() || may_audit(reader, query.ns)) return {};
  return forbid(reader, fmt::format("read the audit log of {}, which is for admins and its leads", query.ns));
}

std::vector<AuditEntry> find_audit_entries(const State& state, const Caller& reader, const AuditQuery& query) {
  std::vector<AuditEntry> found;
  for (const ObjectPtr& object : state.list(AuditPage::info())) {
    const AuditPage& page = *object->as<AuditPage>();
    if (page.last_time < query.since) continue;
    for (const std::string_view line : split(page.lines, '\n')) {
      std::optional<AuditEntry> entry = AuditEntry::parse(line);
      if (entry && matches_audit_query(*entry, query) && may_audit(reader, entry->action.ns))
        found.push_back(std::move(*entry));
    }
  }
  std::ranges::sort(found, {}, &AuditEntry::sequence);
  if (query.tail && *query.tail < std::ssize(found)) found.erase(found.begin(), found.end() - *query.tail);
  return found;
}

}  // namespace drover
