#include "cli/client/client.hpp"
#include "cli/output.hpp"
#include "cli/workloads/reports.hpp"

namespace drover {
namespace {

/// To the second below ten minutes, and to the minute above.
std::string rounded_duration(Duration duration) {
  if (duration < 10min) return format_duration(std::chrono::round<std::chrono::seconds>(duration));
  return format_duration(std::chrono::round<std::chrono::minutes>(duration));
}

std::string request_cell(Peek job) {
  Strings amounts;
  for (const auto& [name, amount] : job["requests"].texts()) amounts.push_back(fmt::format("{}={}", name, amount));
  const std::string each = amounts.empty() ? "none" : join(amounts, ",");
  return job["replicas"].integer() > 1 ? fmt::format("{} x {}", job["replicas"].integer(), each) : each;
}

std::string start_cell(Peek job, Time now) {
  if (const Result<Time> started = parse_time(job["started"].text()))
    return rounded_duration(std::max(now - *started, Duration())) + " ago";
  if (const Result<Time> expected = parse_time(job["expectedStart"].text()))
    return *expected - now < 1s ? "now" : "in " + rounded_duration(*expected - now);
  return "unknown";
}

std::string nodes_cell(Peek job) {
  constexpr std::int64_t most_shown = 3;
  Strings names;
  for (const Peek node : job["nodes"].items()) {
    if (std::ssize(names) < most_shown) names.push_back(node.text());
  }
  if (const std::int64_t more = job["nodeCount"].integer() - most_shown; more > 0)
    names.push_back(fmt::format("+{}", more));
  return join(names, ",");
}

void print_queue(Peek reply, bool is_wide) {
  const Time now = parse_time(reply["now"].text()).value_or(Time());
  std::vector<Strings> rows{
      {"Place", "Namespace", "Job", "User", "State", "Request", "Limit", "Reason", "Start", "Nodes"}};
  if (is_wide) rows.front().insert(rows.front().end(), {"Priority", "Message"});
  for (const Peek job : reply["items"].items()) {
    Strings& row = rows.emplace_back(Strings{job["place"].exists() ? std::to_string(job["place"].integer()) : "",
                                             job["namespace"].text(), job["name"].text(), job["user"].text(),
                                             job["state"].text(), request_cell(job), job["timeLimit"].text(),
                                             job["reason"].text(), start_cell(job, now), nodes_cell(job)});
    if (is_wide) row.insert(row.end(), {std::to_string(job["priority"].integer()), job["message"].text()});
  }
  print_rows(rows);
}

/// Tells of the Jobs that are not on this page.
void print_queue_footer(Peek reply, const QueueOptions& options) {
  Strings counts;
  std::int64_t total = 0;
  for (const std::string_view state : {"queued", "running", "held"}) {
    const std::int64_t count = reply["totals"][state].integer();
    total += count;
    if (count > 0) counts.push_back(fmt::format("{} {}", count, state));
  }
  const std::int64_t pages = (total + options.limit - 1) / options.limit;
  if (total == 0) {
    say_to_stderr(options.state.empty() ? "No Jobs are queued, running or held."
                                        : "No Jobs are " + options.state + ".");
  } else if (options.page > pages) {
    say_to_stderr(fmt::format("There is no page {}; the last is {}.", options.page, pages));
  } else if (pages > 1) {
    const std::string next = options.page < pages ? fmt::format(" For the next, add --page {}.", options.page + 1) : "";
    say_to_stderr(fmt::format("Page {} of {}: {} in all.{}", options.page, pages, join(counts, ", "), next));
  }
}

}  // namespace

Exit run_queue(Client& client, QueueOptions options) {
  if (options.page < 1) co_return fail(Code::bad_request, "--page: the first page is 1");
  const Pairs query{{"namespace", client.was_given_namespace() ? client.ns() : ""},
                    {"user", options.user},
                    {"me", options.only_own ? "true" : "false"},
                    {"state", options.state},
                    {"offset", std::to_string((options.page - 1) * options.limit)},
                    {"limit", std::to_string(options.limit)}};
  CO_TRY_LET(reply, co_await client.call({"GET", "/apis/drover.dev/v1/queue", query}));
  if (options.output == "json") {
    print(to_json(reply) + "\n");
    co_return exit_code::done;
  }
  if (!Peek(reply)["items"].items().empty()) print_queue(Peek(reply), options.output == "wide");
  print_queue_footer(Peek(reply), options);
  co_return exit_code::done;
}

}  // namespace drover
