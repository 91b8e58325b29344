#include "cli/apply/awaiting.hpp"

#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "cli/workloads/progress.hpp"
#include "formats/commands/shell_words.hpp"
#include "model/job.hpp"
#include "model/replica.hpp"

namespace drover {
namespace {

/// How long `--wait` tolerates a stuck workload: enough for a node that is just starting, or a retry that is about to
/// work.
constexpr Duration patience = 5s;

void print_last_lines(std::string_view replica, std::string_view log) {
  if (trim(log).empty()) return;
  say_to_stderr(fmt::format("The last lines of {}:", replica));
  for (const std::string_view line : split(trim(log), '\n')) say_to_stderr(fmt::format("  {}", line));
}

Task<> show_failing_log(Client& client, Target workload) {
  for (json::object& document : (co_await replicas_of(client, workload)).value_or(std::vector<json::object>())) {
    const auto replica = typed<Replica>(std::move(document));
    const std::string container = replica ? (*replica)->status.ailing_container() : "";
    if (container.empty() || (*replica)->status.phase == Phase::succeeded) continue;
    const Target one{&Replica::info(), workload.ns, (*replica)->meta.name};
    const Result<StreamPtr> log =
        co_await client.open({"GET", one.path() + "/log", {{"container", container}, {"tailLines", "10"}}});
    if (log) co_return print_last_lines(one.name, (co_await read_to_end(**log, 1U << 16U)).value_or(""));
  }
}

bool waits_for_a_person(const Workload& workload) {
  const RolloutStatus& rollout = workload.status.rollout;
  if (workload.spec.rollout.paused) return rollout.is_under_way();
  return rollout.phase == RolloutPhase::waiting && rollout.until == Time();
}

/// The flags that make a suggested command act on just the rollout that is shown with it.
Task<std::string> flags_for_rollout(Client& client, const Workload& workload) {
  const Target target{&Revision::info(), workload.meta.ns, workload.status.revision};
  const Result<json::object> revision = co_await client.get(target);
  Strings flags{"--namespace", workload.meta.ns};
  if (revision)
    flags.insert(flags.begin(), {"--revision", std::to_string(Peek(*revision)["spec"]["number"].integer())});
  if (!client.given_host().empty()) flags.insert(flags.end(), {"-H", client.given_host()});
  co_return shell_words(flags);
}

std::string rollout_in_words(const Workload& workload, std::string_view flags) {
  const RolloutPolicy& policy = workload.spec.rollout;
  const RolloutStatus& rollout = workload.status.rollout;
  if (policy.paused) return fmt::format("Paused until: drover rollout resume {} {}", workload.meta.name, flags);
  if (rollout.is_rollback) return "Rolling back.";
  if (rollout.phase == RolloutPhase::verifying)
    return fmt::format("They must stay ready for {}.", format_duration(policy.verify));
  std::string words = rollout.step < std::ssize(policy.steps)
                          ? fmt::format("Step {} of {}. ", rollout.step + 1, policy.steps.size())
                          : "";
  if (rollout.phase != RolloutPhase::waiting) return words;
  return words + (rollout.until == Time()
                      ? fmt::format("It waits for: drover rollout promote {} {}", workload.meta.name, flags)
                      : fmt::format("It goes on at {}.", format_time(rollout.until)));
}

/// A pull changes nothing in the workload's status, and may be all that there is to see for minutes.
Exit show_pulls(Client& client, Target workload) {
  const std::string selector =
      fmt::format("{}={},status.reason={}", owner_field, workload.name, name_of(ReplicaReason::pulling));
  ListWatcher watcher(client, {"GET", Replica::info().path(workload.ns), selector_query("", selector)});
  for (std::string shown;;) {
    CO_TRY_LET(event, co_await watcher.next());
    const std::vector<Peek> listed = Peek(event.object)["items"].items();
    const std::string words = (listed.empty() ? Peek(event.object) : listed.front())["status"]["message"].text();
    if (event.type != "DELETED" && !words.empty() && std::exchange(shown, words) != words)
      say(fmt::format("{}: {}", workload.name, words));
  }
}

/// The exit code or error that ends the wait. Returns nothing while there is more to wait for.
std::optional<Result<int>> outcome_of(const Workload& workload, const WaitTarget& awaited) {
  const WorkloadStatus& status = workload.status;
  const RolloutStatus& rollout = status.rollout;
  const bool is_ready = status.holds("Ready") != nullptr;
  if (awaited.goal == WaitGoal::count)
    return is_ready || (rollout.is_under_way() && status.ready == status.desired) ? std::optional(exit_code::done)
                                                                                  : std::nullopt;
  if (waits_for_a_person(workload) && !status.conditions.empty()) return exit_code::done_in_part;
  const bool is_over = is_ready && !rollout.is_under_way();
  if (rollout.failure &&
      (awaited.goal == WaitGoal::last_rollout || rollout.failure->generation >= awaited.generation) &&
      (is_over || rollout.phase == RolloutPhase::failed))
    return failure_of(workload, *rollout.failure);
  return is_over ? std::optional(exit_code::done) : std::nullopt;
}

Exit follow_workload(Client& client, const WaitTarget& awaited) {
  const Loop& loop = co_await CurrentLoop();
  ObjectWatcher watcher(client, awaited.target);
  std::string shown;
  Duration quiet_until{};
  std::optional<Duration> give_up_at;
  for (std::shared_ptr<const Workload> last;;) {
    Result<json::object> document =
        co_await unless(give_up_at ? sleep(*give_up_at - loop.uptime()) : forever(), {Code::expired}, watcher.next());
    if (!document && document.error().code == Code::expired) {
      const RolloutStatus& rollout = last->status.rollout;
      if (rollout.failure) print_error(failure_of(*last, *rollout.failure).value());
      co_await show_failing_log(client, awaited.target);
      const bool goes_back = rollout.deadline != Time() && last->spec.rollout.on_failure == OnFailure::rollback;
      if (goes_back)
        say_to_stderr(fmt::format("Unless it gets further, it rolls back at {}.", format_time(rollout.deadline)));
      const Condition& stalled = *last->status.holds("Stalled");
      co_return fail(Code::failed, "{} {}: {}", awaited.target.title(),
                     stalled.reason == name_of(ReplicaReason::exited) ? "has failed" : "is stuck", stalled.message);
    }
    CO_TRY(document);
    CO_TRY_LET(workload, typed_unless_deleted<Workload>(awaited.target, std::move(*document)));
    if (workload->status.observed_generation < awaited.generation) continue;
    const RolloutStatus& rollout = workload->status.rollout;
    if (last && last->status.revision != workload->status.revision && rollout.is_rollback && !rollout.failure &&
        awaited.goal != WaitGoal::count)
      co_return fail(Code::failed, "the rollout of {} has been undone", awaited.target.title());
    last = workload;

    const std::string line = co_await progress_of(client, *workload);
    const bool is_milestone = workload->status.holds("Ready") != nullptr ||
                              workload->status.rollout.phase == RolloutPhase::waiting || waits_for_a_person(*workload);
    if (line != shown && (is_milestone || loop.uptime() >= quiet_until)) {
      say(shown = line);
      quiet_until = loop.uptime() + 200ms;
    }
    if (const std::optional<Result<int>> outcome = outcome_of(*workload, awaited)) co_return *outcome;
    const bool is_stuck = workload->status.holds("Stalled") != nullptr;
    give_up_at = is_stuck ? std::optional(give_up_at.value_or(loop.uptime() + patience)) : std::nullopt;
  }
}

/// For one of OAM's kinds, whose `Ready` condition says all.
Exit follow_condition(Client& client, WaitTarget awaited) {
  ObjectWatcher watcher(client, awaited.target);
  for (std::string shown;;) {
    CO_TRY_LET(document, co_await watcher.next());
    if (document.empty()) co_return fail(Code::not_found, "{} has been deleted", awaited.target.title());
    const Peek status = Peek(document)["status"];
    const std::vector<Peek> conditions = status["conditions"].items();
    if (status["observedGeneration"].integer() < awaited.generation || conditions.empty()) continue;
    const bool is_ready = conditions.back()["status"].text() == "True";
    const std::string line =
        fmt::format("{}: {}", awaited.target.name, is_ready ? "ready" : conditions.back()["message"].text());
    if (is_among(conditions.back()["reason"].text(), "Invalid Failed")) co_return fail(Code::failed, "{}", line);
    if (std::exchange(shown, line) != line) say(line);
    if (is_ready) co_return exit_code::done;
  }
}

Exit follow_job(Client& client, Target target) {
  ObjectWatcher watcher(client, target);
  for (std::string shown;;) {
    CO_TRY_LET(document, co_await watcher.next());
    CO_TRY_LET(job, typed_unless_deleted<Job>(target, std::move(document)));
    const JobStatus& status = job->status;
    if (job->spec.schedule) co_return exit_code::done;
    if (status.phase == JobPhase::cancelled) co_return fail(Code::failed, "{} was cancelled", target.title());
    if (status.phase == JobPhase::failed) {
      co_await show_failing_log(client, {&Workload::info(), target.ns, job->workload_name()});
      co_return fail(Code::failed, "{} has failed: {}", target.title(), status.message);
    }
    const std::string line(trim(fmt::format("{}: {}, {} of {} done. {}", target.name, name_of(status.phase),
                                            status.succeeded, job->spec.wanted(), status.message)));
    if (std::exchange(shown, line) != line) say(line);
    if (status.has_ended() || (job->spec.is_suspended && status.phase == JobPhase::suspended))
      co_return exit_code::done;
  }
}

/// A script counts as ready once it has run for a moment, and may have failed while others were waited for.
Exit check_none_has_exited(Client& client, const std::vector<WaitTarget>& all) {
  for (const WaitTarget& awaited : all) {
    if (awaited.target.kind != &Workload::info()) continue;
    CO_TRY_LET(document, co_await client.call({"GET", awaited.target.path()}));
    CO_TRY_LET(workload, typed<Workload>(std::move(document)));
    const Condition* stalled = workload->status.holds("Stalled");
    if (stalled == nullptr || stalled->reason != name_of(ReplicaReason::exited)) continue;
    co_await show_failing_log(client, awaited.target);
    co_return fail(Code::failed, "{} has failed: {}", awaited.target.title(), stalled->message);
  }
  co_return exit_code::done;
}

}  // namespace

Task<std::string> progress_of(Client& client, const Workload& workload) {
  const WorkloadStatus& status = workload.status;
  if (status.done > 0 && status.desired == 0 && status.holds("Ready") != nullptr)
    co_return workload.meta.name + ": done";
  std::string line = fmt::format("{}: {} of {} ready", workload.meta.name, status.ready, status.desired);
  if (status.done > 0) line += fmt::format(", {} done", status.done);
  if (status.updated < status.desired) line += fmt::format(", {} updated", status.updated);
  if (status.stopping > 0) line += fmt::format(", {} stopping", status.stopping);
  const Condition* stalled = status.holds("Stalled");
  std::string flags;
  if (waits_for_a_person(workload)) flags = co_await flags_for_rollout(client, workload);
  const std::string words = stalled != nullptr              ? stalled->message
                            : status.rollout.is_under_way() ? rollout_in_words(workload, flags)
                                                            : "";
  co_return words.empty() ? line : fmt::format("{}. {}", line, trim(words));
}

Failure failure_of(const Workload& workload, const RolloutFailure& failure) {
  print_last_lines(failure.replica, failure.log);
  return fail(Code::failed, "the rollout of {} failed, and {}: {}", workload.title(),
              workload.status.rollout.is_rollback ? "was rolled back" : "is held where it was", failure.message);
}

Exit wait_until_ready(Client& client, std::vector<WaitTarget> all, Duration timeout) {
  const Loop& loop = co_await CurrentLoop();
  const Duration deadline = loop.uptime() + timeout;
  int code = exit_code::done;
  for (const WaitTarget& awaited : all) {
    const Target& target = awaited.target;
    const bool is_job = target.kind == &Job::info();
    const Result<int> outcome = co_await unless(
        sleep(deadline - loop.uptime()), {Code::expired},
        is_job                     ? follow_job(client, target)
        : target.kind->is_of_oam() ? follow_condition(client, awaited)
                                   : race(follow_workload(client, awaited), show_pulls(client, target)));
    code = std::max(code, outcome.value_or(code));
    if (outcome) continue;
    if (outcome.error().code != Code::expired) co_return outcome;
    if (target.kind == &Workload::info()) {
      for (const std::string& line : (co_await explain(client, target)).value_or(Strings())) say_to_stderr(line);
      co_await show_failing_log(client, target);
    }
    co_return fail(Code::failed, "{} {} after {}", target.title(), is_job ? "has not ended" : "is not ready",
                   format_duration(timeout));
  }
  if (all.size() > 1) CO_TRY(co_await check_none_has_exited(client, all));
  co_return code;
}

}  // namespace drover
