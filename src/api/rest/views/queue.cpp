#include "api/rest/views/queue.hpp"

#include <algorithm>

#include "api/common/snapshots.hpp"
#include "api/common/status.hpp"
#include "cluster/admission.hpp"
#include "model/config.hpp"
#include "scheduler/forecast.hpp"
#include "state/indexes/active_jobs.hpp"

namespace drover {
namespace {

constexpr std::int64_t usual_queue_page = 100;
constexpr std::int64_t largest_queue_page = 1'000;
constexpr std::size_t most_nodes_named = 8;
/// Forecasting a Job costs about what this many objects cost in other reports.
constexpr std::size_t objects_per_forecast = 10;

struct QueueQuery {
  std::string ns;
  std::string user;
  /// `queued`, `running` or `held`, or empty for all three.
  std::string state;
  std::size_t offset = 0;
  std::size_t limit = 0;
};

Result<QueueQuery> read_queue_query(const Call& call) {
  TRY(call.allow_only({"namespace", "user", "me", "state", "offset", "limit"}));
  const Pairs& given = call.request.query;
  QueueQuery query{given.get("namespace"), given.get("user"), given.get("state")};
  TRY(authorize(call.caller, Verb::read, Job::info(), query.ns.empty() ? call.caller.ns : query.ns, ""));
  if (!query.ns.empty() && call.cluster.state().get<Namespace>("", query.ns) == nullptr)
    return not_found(Namespace::info(), "", query.ns);
  if (!query.state.empty() && !is_among(query.state, "queued running held"))
    return fail(Code::bad_request, "state must be queued, running or held, not {}", quote(query.state));

  TRY_LET(wants_own, call.flag("me"));
  if (wants_own && !query.user.empty()) return fail(Code::bad_request, "give me or user, not both");
  if (wants_own && call.caller.user.empty())
    return fail(Code::bad_request, "you are not signed in as a user, so no Job is yours; name a user or a namespace");
  if (wants_own) query.user = call.caller.user;

  TRY_LET(offset, call.count("offset"));
  TRY_LET(asked_limit, call.count("limit"));
  const std::int64_t limit = asked_limit.value_or(usual_queue_page);
  if (limit < 1 || limit > largest_queue_page)
    return fail(Code::bad_request, "limit must be from 1 to {}, not {}", largest_queue_page, limit);
  query.offset = static_cast<std::size_t>(offset.value_or(0));
  query.limit = static_cast<std::size_t>(limit);
  return query;
}

std::int64_t placed_replicas_of(const ReplicaGroup& group) { return group.active() - std::ssize(group.pending); }

/// What the entries of all states have.
json::object queue_entry(const State& state, const Job& job, std::string_view section) {
  json::object entry{{"namespace", job.meta.ns}, {"name", job.meta.name}, {"user", job.spec.user}, {"state", section}};
  entry["priority"] = state.priority_of(job.meta.ns, {.priority = job.spec.priority});
  entry["submitted"] = format_time(job.meta.created);
  entry["replicas"] = std::min(job.spec.at_once(), job.spec.wanted());
  const Resources request = needs_of(job.spec.replica_template).resources;
  json::object& requests = object_at(entry, "requests");
  for (const auto& [name, amount] : request.amounts()) {
    if (name != "replicas" && request[name] > 0) requests[name] = amount.text();
  }
  if (job.spec.time_limit) entry["timeLimit"] = format_duration(*job.spec.time_limit);
  return entry;
}

json::object queued_entry(const State& state, const QueuedJob& queued) {
  const Job& job = *queued.job;
  json::object entry = queue_entry(state, job, "Queued");
  const auto* workload = state.get<Workload>(job.meta.ns, job.status.workload);
  const std::int64_t placed = workload == nullptr ? 0 : placed_replicas_of(state.replicas_of(*workload));
  const std::int64_t could_run = std::min(job.spec.at_once(), job.spec.wanted() - job.status.succeeded);
  entry["replicas"] = std::max<std::int64_t>(could_run - placed, 1);
  entry["place"] = queued.place;
  entry["reason"] = name_of(queued.reason);
  entry["message"] = queued.message;
  if (queued.start) entry["expectedStart"] = format_time(*queued.start);
  return entry;
}

json::object running_entry(const State& state, const Job& job) {
  json::object entry = queue_entry(state, job, "Running");
  if (job.status.started != Time()) entry["started"] = format_time(job.status.started);
  const auto* workload = state.get<Workload>(job.meta.ns, job.status.workload);
  if (workload == nullptr) return entry;
  Strings nodes;
  for (const auto& [node, count] : state.replicas_of(*workload).by_node) {
    if (!node.empty()) nodes.push_back(node);
  }
  entry["replicas"] = placed_replicas_of(state.replicas_of(*workload));
  entry["nodeCount"] = nodes.size();
  std::ranges::sort(nodes);
  nodes.resize(std::min(nodes.size(), most_nodes_named));
  entry["nodes"] = string_list(nodes);
  return entry;
}

json::object held_entry(const State& state, const Job& job) {
  json::object entry = queue_entry(state, job, "Held");
  entry["message"] = job.status.message;
  if (job.status.phase == JobPhase::queued) {
    entry["reason"] = "Retry";
    entry["expectedStart"] = format_time(job.status.retry_at);
  } else {
    entry["reason"] = job.status.phase == JobPhase::suspended ? "Suspended" : "Dependency";
  }
  return entry;
}

/// Fills one page from the three states in turn.
class QueuePage {
 public:
  QueuePage(const Call& call, const QueueQuery& query) : call_(call), query_(query), to_skip_(query.offset) {}

  bool is_filtered() const { return !call_.caller.sees("") || !query_.ns.empty() || !query_.user.empty(); }

  HttpResponse reply() {
    const auto& active = call_.cluster.state().index<ActiveJobIndex>();
    json::object totals;
    if (wants("queued")) totals["queued"] = add_queued();
    if (wants("running")) totals["running"] = add_from(active.running(), running_entry);
    if (wants("held")) totals["held"] = add_from(active.held(), held_entry);
    json::object body{{"now", format_time(call_.cluster.loop().now())}};
    body["totals"] = std::move(totals);
    body["items"] = std::move(items_);
    return json_response(to_json(body));
  }

 private:
  bool wants(std::string_view state) const { return query_.state.empty() || query_.state == state; }

  bool shows(std::string_view ns, std::string_view user) const {
    return call_.caller.sees(ns) && (query_.ns.empty() || ns == query_.ns) &&
           (query_.user.empty() || user == query_.user);
  }

  /// Returns how many such Jobs there are on all pages, as `add_from` does.
  std::size_t add_queued() {
    const State& state = call_.cluster.state();
    ForecastPage page{.offset = to_skip_, .limit = query_.limit};
    if (is_filtered()) page.shows = [this](std::string_view ns, std::string_view user) { return shows(ns, user); };
    const Forecast found = forecast(state, call_.cluster.loop().now(), page);
    for (const QueuedJob& queued : found.jobs) items_.emplace_back(queued_entry(state, queued));
    to_skip_ -= std::min(to_skip_, found.total);
    return found.total;
  }

  std::size_t add_from(const ActiveJobIndex::ByAccount& accounts, json::object (*entry_of)(const State&, const Job&)) {
    std::size_t total = 0;
    for (const auto& [account, jobs] : accounts) {
      if (!shows(account.first, account.second)) continue;
      total += jobs.size();
      const std::size_t skipped = std::min(to_skip_, jobs.size());
      to_skip_ -= skipped;
      if (skipped == jobs.size()) continue;
      for (auto at = std::next(jobs.begin(), static_cast<std::ptrdiff_t>(skipped));
           at != jobs.end() && items_.size() < query_.limit; ++at)
        items_.emplace_back(entry_of(call_.cluster.state(), **at));
    }
    return total;
  }

  const Call& call_;
  const QueueQuery& query_;
  std::size_t to_skip_;
  json::array items_;
};

}  // namespace

Task<Result<HttpResponse>> serve_queue(const Call& call) {
  CO_TRY_LET(query, read_queue_query(call));
  QueuePage page(call, query);
  // The cost follows the place of the page's last Job, and under a filter that may be the last place of all.
  const std::size_t jobs = call.cluster.state().count(Job::info());
  const std::size_t depth = page.is_filtered() ? jobs : std::min(jobs, query.offset + query.limit);
  co_return co_await report_on(call.cluster, call.caller, depth * objects_per_forecast, [&] { return page.reply(); });
}

}  // namespace drover
