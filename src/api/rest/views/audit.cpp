#include "api/rest/views/audit.hpp"

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "cluster/audit/query.hpp"
#include "state/indexes/audit_pages.hpp"

namespace drover {
namespace {

Result<AuditQuery> read_audit_query(const Call& call) {
  TRY(call.allow_only({"since", "user", "namespace", "tail"}));
  TRY_LET(tail, call.count("tail"));
  AuditQuery query{.user = call.request.query.get("user"), .ns = call.request.query.get("namespace"), .tail = tail};
  const std::string since = call.request.query.get("since");
  if (since.empty()) return query;
  const Result<Duration> ago = parse_duration(since);
  const Result<Time> time = ago ? call.cluster.loop().now() - *ago : parse_time(since);
  if (!time)
    return fail(Code::bad_request, "since: {} is neither a duration, such as 2h, nor a time, such as {}", quote(since),
                "2026-01-31T09:00:00Z");
  query.since = *time;
  return query;
}

HttpResponse audit_reply(const Call& call, const AuditQuery& query) {
  std::string text;
  JsonWriter out(text);
  out.open('{');
  out.key("items");
  out.open('[');
  for (const AuditEntry& entry : find_audit_entries(call.cluster.state(), call.caller, query)) {
    out.open('{');
    out.member("time", format_time(entry.time));
    out.member("user", entry.user);
    out.member("token", entry.token);
    out.member("verb", entry.action.verb);
    out.member("namespace", entry.action.ns);
    out.member("object", entry.action.object);
    out.member("result", entry.result());
    out.key("status");
    out.integer(entry.status);
    out.close('}');
  }
  out.close(']');
  if (call.caller.role == Role::admin) {
    out.key("bytes");
    out.integer(call.cluster.state().index<AuditIndex>().bytes());
  }
  out.close('}');
  return json_response(std::move(text));
}

}  // namespace

Task<Result<HttpResponse>> serve_audit(const Call& call) {
  constexpr std::int64_t usual_entry_size = 80;
  CO_TRY_LET(query, read_audit_query(call));
  CO_TRY(authorize_audit(call.caller, query));
  const auto entries = static_cast<std::size_t>(call.cluster.state().index<AuditIndex>().bytes() / usual_entry_size);
  co_return co_await report_on(call.cluster, call.caller, entries, [&] { return audit_reply(call, query); });
}

}  // namespace drover
