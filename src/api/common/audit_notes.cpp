#include "api/common/audit_notes.hpp"

#include <algorithm>

#include "api/common/status.hpp"

namespace drover {
namespace {

constexpr std::string_view audit_notes_header = "x-drover-audit";
/// The entries of one request are written in one turn.
constexpr std::size_t most_audit_notes = 5000;

}  // namespace

void attach_audit_notes(HttpResponse& response, const std::vector<AuditAction>& actions) {
  std::string lines;
  NameMap<std::int64_t> unlisted;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    if (i < most_audit_notes) {
      lines += AuditEntry{.action = actions[i]}.line();
    } else {
      ++unlisted[actions[i].ns];
    }
  }
  for (const auto& [ns, count] : unlisted)
    lines += AuditEntry{.action = {"apply", ns, counted(count, "more object")}}.line();
  response.headers.emplace_back(audit_notes_header, std::move(lines));
}

std::optional<std::vector<AuditAction>> take_audit_notes(HttpResponse& response) {
  const auto header = std::ranges::find(response.headers, audit_notes_header, &Pairs::value_type::first);
  if (header == response.headers.end()) return std::nullopt;
  std::vector<AuditAction> actions;
  for (const std::string_view line : split(header->second, '\n')) {
    if (std::optional<AuditEntry> entry = AuditEntry::parse(line)) actions.push_back(std::move(entry->action));
  }
  response.headers.erase(header);
  return actions;
}

int status_of(const Result<HttpResponse>& response) {
  return response ? response->status : error_response({response.error().code}).status;
}

}  // namespace drover
