#include "api/rest/views/accounting.hpp"

#include <algorithm>

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "cluster/admission.hpp"
#include "model/config.hpp"
#include "state/indexes/usage.hpp"
#include "state/usage_report.hpp"

namespace drover {
namespace {

/// Adding up this many spans costs about what one object costs in other reports.
constexpr std::size_t spans_per_object = 50;

struct AccountingQuery {
  Time since;
  Time until;
  bool is_by_user = false;
  std::string ns;
};

struct AccountingRow {
  Strings namespaces;
  Usage used;
  double share = 0;
  double fair_share = 0;
};

/// Reads an age such as `30d`, a date, which is in UTC, or a time in RFC 3339.
Result<Time> parse_point_in_time(std::string_view parameter, const std::string& text, Time now) {
  if (const Result<Duration> age = parse_duration(text)) return now - *age;
  if (const Result<Time> time = parse_time(text)) return *time;
  if (const Result<Time> day = parse_time(text + "T00:00:00Z")) return *day;
  return fail(Code::bad_request,
              "{} must be an age such as 30d, a date such as 2027-01-31, or a time in RFC 3339, not {}", parameter,
              quote(text));
}

Result<AccountingQuery> read_accounting_query(const Pairs& given, Time now) {
  const std::string by = given.get("by");
  if (!by.empty() && !is_among(by, "namespace user"))
    return fail(Code::bad_request, "by must be namespace or user, not {}", quote(by));
  const std::string since_text = given.get("since").empty() ? "30d" : given.get("since");
  TRY_LET(since, parse_point_in_time("since", since_text, now));
  TRY_LET(asked_until, parse_point_in_time("until", given.get("until").empty() ? "0s" : given.get("until"), now));
  const Time until = std::min(asked_until, now);
  if (since < now - usage_retention) {
    return fail(Code::bad_request, "since is {}, but usage is kept for only {} days", quote(since_text),
                usage_retention / 24h);
  }
  if (since >= until) {
    return fail(Code::bad_request, "the period is empty: since is {}, and it ends at {}", format_time(since),
                format_time(until));
  }
  return AccountingQuery{since, until, by == "user", given.get("namespace")};
}

json::object accounting_entry(const State& state, const std::string& name, const AccountingRow& row, bool is_by_user) {
  json::object entry;
  if (is_by_user) {
    entry["user"] = name;
    entry["namespaces"] = string_list(row.namespaces);
  } else {
    entry["namespace"] = name;
    entry["weight"] = state.limits_of(name).weight;
  }
  const Usage hours = row.used * (1.0 / 3600);
  entry["gpuHours"] = hours.gpu;
  entry["cpuHours"] = hours.cpu;
  entry["memoryGiBHours"] = hours.memory;
  entry["replicaHours"] = hours.replicas;
  entry["share"] = row.share;
  entry["fairShare"] = row.fair_share;
  return entry;
}

HttpResponse accounting_reply(const State& state, const Caller& caller, const AccountingQuery& query) {
  NameMap<AccountingRow> rows;
  for (const AccountUsage& account : usage_between(state, query.since, query.until)) {
    if (!caller.sees(account.ns) || (!query.ns.empty() && account.ns != query.ns)) continue;
    AccountingRow& row = rows[query.is_by_user ? account.user : account.ns];
    row.namespaces.push_back(account.ns);
    row.used += account.used;
    row.share += account.share;
    row.fair_share += account.fair_share;
  }
  json::array items;
  for (const auto& [name, row] : rows) items.emplace_back(accounting_entry(state, name, row, query.is_by_user));
  json::object body{{"since", format_time(query.since)}, {"until", format_time(query.until)}};
  body["items"] = std::move(items);
  return json_response(to_json(body));
}

}  // namespace

Task<Result<HttpResponse>> serve_accounting(const Call& call) {
  CO_TRY(call.allow_only({"since", "until", "by", "namespace"}));
  CO_TRY_LET(query, read_accounting_query(call.request.query, call.cluster.loop().now()));
  CO_TRY(authorize(call.caller, Verb::read, Job::info(), query.ns.empty() ? call.caller.ns : query.ns, ""));
  const State& state = call.cluster.state();
  if (!query.ns.empty() && state.get<Namespace>("", query.ns) == nullptr &&
      state.index<UsageMeterIndex>().of(query.ns).empty())
    co_return not_found(Namespace::info(), "", query.ns);
  const auto spans = static_cast<std::size_t>(state.index<UsageHistoryIndex>().spans());
  co_return co_await report_on(call.cluster, call.caller, state.count(UsageMeter::info()) + (spans / spans_per_object),
                               [&] { return accounting_reply(state, call.caller, query); });
}

}  // namespace drover
