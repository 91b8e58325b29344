#include "cli/logs.hpp"

#include "base/waiting.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/targets.hpp"
#include "model/replica.hpp"

namespace drover {
namespace {

constexpr std::size_t most_logs_at_once = 100;

Task<> print_one_of_many(Client& client, HttpRequest request, std::string name, std::size_t& failures) {
  const Result<> printed = co_await print_log(client, std::move(request), fmt::format("[{}] ", name));
  if (printed) co_return;
  print_error(while_doing(name, printed.error()).value());
  ++failures;
}

}  // namespace

Task<Result<>> print_log(Client& client, HttpRequest request, std::string prefix) {
  CO_TRY_LET(log, co_await client.open(std::move(request)));
  std::string unfinished;
  while (true) {
    Result<std::string> bytes = co_await log->read();
    if (!bytes) co_return while_doing("the log was cut off", bytes.error());
    if (bytes->empty()) break;
    if (prefix.empty()) {
      print(*bytes);
      continue;
    }
    unfinished += *bytes;
    std::vector<std::string_view> lines = split(unfinished, '\n');
    std::string text;
    for (const std::string_view line : std::span(lines).first(lines.size() - 1))
      text.append(prefix).append(line).append("\n");
    print(text);
    unfinished = std::string(lines.back());
  }
  if (!unfinished.empty()) print(prefix + unfinished + "\n");
  co_return {};
}

Exit run_logs(Client& client, LogsOptions options) {
  CO_TRY_LET(target, co_await find_workload_or_replica(client, options.target));
  CO_TRY_LET(replicas, co_await replicas_of(client, target));
  // A Job's that waits for room has nothing to say, and that is no fault of the others.
  std::erase_if(replicas, [&](const json::object& one) {
    return target.kind == &Workload::info() && Peek(one)["spec"]["run"].exists() &&
           !Peek(one)["status"]["containers"].exists();
  });
  if (replicas.empty()) co_return fail(Code::not_found, "{} has no replicas", target.title());
  if (replicas.size() > most_logs_at_once) {
    co_return fail(Code::bad_request, "{} has {} replicas, more than the limit of {} at once; name one", target.title(),
                   replicas.size(), most_logs_at_once);
  }
  Pairs query{{"container", options.container},
              {"follow", options.follow ? "true" : ""},
              {"timestamps", options.timestamps ? "true" : ""}};
  if (options.tail) query.emplace_back("tailLines", std::to_string(*options.tail));

  std::size_t failures = 0;
  std::vector<Task<>> logs;
  for (const json::object& replica : replicas) {
    const Target one{&Replica::info(), target.ns, Peek(replica)["metadata"]["name"].text()};
    const HttpRequest request{"GET", one.path() + "/log", query};
    if (replicas.size() == 1) {
      CO_TRY(co_await print_log(client, request, ""));
    } else {
      logs.push_back(print_one_of_many(client, request, one.name, failures));
    }
  }
  co_await all_of(std::move(logs));
  if (failures == 0) co_return exit_code::done;
  co_return failures < replicas.size() ? exit_code::done_in_part : exit_code::failed;
}

}  // namespace drover
