#include "cli/progress.hpp"

#include "base/waiting.hpp"
#include "cli/output.hpp"
#include "cli/targets.hpp"

namespace drover {
namespace {

/// Long enough for a node that is just starting, or a retry that is about to work.
constexpr Duration patience = 5s;
constexpr std::size_t replicas_explained = 5;

void add_advice(const Obstacle& obstacle, Strings& lines) {
  const std::string line = fmt::format("  What would help: {}.", obstacle.advice);
  if (!obstacle.advice.empty() && std::ranges::count(lines, line) == 0) lines.push_back(line);
}

std::string replica_standing(const Replica& replica) {
  const std::string& name = replica.meta.name;
  if (!replica.is_placed()) return name + " has no node yet.";
  if (replica.is_ready()) return fmt::format("{} is ready on {}.", name, replica.spec.node);
  std::string line = fmt::format("{} on {} is {}", name, replica.spec.node, name_of(replica.status.phase));
  if (replica.spec.claim)
    line += fmt::format(" (its room is free once {} has exited)", join_some(replica.spec.claim->awaits));
  if (replica.spec.stop) line += fmt::format(" ({})", replica.spec.stop->reason);
  return line + (replica.status.message.empty() ? "." : ": " + replica.status.message);
}

std::string progress_of(const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  std::string line = fmt::format("{}: {} of {} ready", workload.meta.name, status.ready, status.desired);
  if (status.updated < status.desired) line += fmt::format(", {} updated", status.updated);
  if (status.stopping > 0) line += fmt::format(", {} stopping", status.stopping);
  const Condition* stalled = status.holds("Stalled");
  return stalled == nullptr ? line : line + ". " + stalled->message;
}

/// A pull changes nothing in the workload's status, and may be all that there is to see for minutes.
Task<Result<>> show_pulls(Client& client, Target workload) {
  const std::string selector = fmt::format("{}={},status.reason={}", owner_field, workload.name, reasons::pulling);
  Follower follower(client, {"GET", Replica::info().path(workload.ns), selector_query("", selector)});
  for (std::string shown;;) {
    CO_TRY_LET(news, co_await follower.next());
    const std::vector<Peek> listed = Peek(news.object)["items"].items();
    const std::string words = (listed.empty() ? Peek(news.object) : listed.front())["status"]["message"].text();
    if (news.type != "DELETED" && !words.empty() && std::exchange(shown, words) != words)
      say(fmt::format("{}: {}", workload.name, words));
  }
}

Task<Result<>> follow_until_ready(Client& client, const Awaited& awaited) {
  const Loop& loop = co_await CurrentLoop();
  ObjectFollower follower(client, awaited.workload);
  std::string shown;
  Duration quiet_until{};
  std::optional<Duration> give_up_at;
  Error stuck;
  while (true) {
    CO_TRY_LET(document,
               co_await unless(give_up_at ? sleep(*give_up_at - loop.uptime()) : forever(), stuck, follower.next()));
    if (document.empty()) co_return fail(Code::not_found, "{} has been deleted", awaited.workload.title());
    CO_TRY_LET(workload, typed<Workload>(std::move(document)));
    const WorkloadStatus& status = workload->status;
    if (status.observed_generation < awaited.generation) continue;

    const bool is_ready = status.holds("Ready") != nullptr;
    const std::string line = progress_of(*workload);
    if (line != shown && (is_ready || loop.uptime() >= quiet_until)) {
      say(shown = line);
      quiet_until = loop.uptime() + 200ms;
    }
    if (is_ready) co_return {};
    const Condition* stalled = status.holds("Stalled");
    give_up_at = stalled == nullptr ? std::nullopt : std::optional(give_up_at.value_or(loop.uptime() + patience));
    if (stalled != nullptr)
      stuck = {Code::failed, fmt::format("{} is stuck: {}", awaited.workload.title(), stalled->message)};
  }
}

}  // namespace

Task<Result<Summary>> fetch_plan(Client& client, Target workload, std::optional<std::int64_t> replicas) {
  HttpRequest request{"GET", workload.path() + "/plan"};
  if (replicas) request.query.emplace_back("replicas", std::to_string(*replicas));
  CO_TRY_LET(reply, co_await client.call(std::move(request)));
  co_return decode<Summary>(to_json(reply), "plan");
}

Strings standing_of(const Summary& plan) {
  Strings lines{fmt::format("{}: {} of {} placed, {} ready{}.", plan.name, plan.placed, plan.desired, plan.ready,
                            plan.outdated > 0 ? fmt::format(", {} outdated", plan.outdated) : "")};
  for (const Obstacle& obstacle : plan.obstacles) {
    lines.front() += ' ' + obstacle.message;
    add_advice(obstacle, lines);
  }
  return lines;
}

void print_plan(const Summary& plan) {
  for (const auto& [reason, words] : plan.actions()) say(fmt::format("{}: {}", plan.name, words));
  if (plan.outdated > 0)
    say(fmt::format("{}: replace {}, one at a time", plan.name, counted(plan.outdated, "outdated replica")));
  for (const Obstacle& obstacle : plan.obstacles) {
    if (obstacle.reason != "Stopping" && obstacle.reason != "Seizing")
      say(fmt::format("{}: {} of {} placed. {}", plan.name, plan.placed, plan.desired, obstacle.message));
  }
}

Task<Result<Strings>> explain(Client& client, Target target) {
  const bool is_workload = target.kind == &Workload::info();
  CO_TRY_LET(replicas, co_await replicas_of(client, target));
  Strings lines;
  Target workload = is_workload ? target : Target();
  for (json::object& document : replicas) {
    CO_TRY_LET(replica, typed<Replica>(std::move(document)));
    if (is_workload && (replica->is_ready() || !replica->is_placed())) continue;
    lines.push_back((is_workload ? "  " : "") + replica_standing(*replica));
    if (!replica->is_placed() && replica->owner() != nullptr)
      workload = {&Workload::info(), target.ns, replica->owner()->name};
  }
  if (lines.size() > replicas_explained + 1) {
    lines[replicas_explained] = fmt::format("  and {} more", lines.size() - replicas_explained);
    lines.resize(replicas_explained + 1);
  }
  if (workload.kind == nullptr) co_return lines;
  CO_TRY_LET(plan, co_await fetch_plan(client, workload));
  std::ranges::copy(standing_of(plan), std::inserter(lines, is_workload ? lines.begin() : lines.end()));
  co_return lines;
}

Task<Result<>> wait_until_ready(Client& client, std::vector<Awaited> workloads, Duration timeout) {
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + timeout;
  for (const Awaited& awaited : workloads) {
    const Result<> outcome =
        co_await unless(sleep(deadline - loop.uptime()), {Code::expired},
                        race(follow_until_ready(client, awaited), show_pulls(client, awaited.workload)));
    if (outcome) continue;
    if (outcome.error().code != Code::expired) co_return outcome;
    for (const std::string& line : (co_await explain(client, awaited.workload)).value_or(Strings()))
      say_to_stderr(line);
    co_return fail(Code::failed, "{} is not ready after {}", awaited.workload.title(), format_duration(timeout));
  }
  co_return {};
}

Exit run_why(Client& client, std::string target) {
  CO_TRY_LET(found, co_await find_workload_or_replica(client, std::move(target)));
  CO_TRY_LET(lines, co_await explain(client, found));
  for (const std::string& line : lines) say(line);
  co_return exit_code::done;
}

}  // namespace drover
