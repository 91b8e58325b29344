#include "cli/workloads/follow/following.hpp"

#include <unistd.h>

#include <csignal>

#include "cli/debug/logs.hpp"
#include "cli/output.hpp"
#include "cli/workloads/follow/job_terminal.hpp"
#include "cli/workloads/follow/started_replicas.hpp"
#include "io/terminal.hpp"

namespace drover {
namespace {

/// What a shell gives for a command that Ctrl-C has ended.
constexpr int interrupted_exit_code = 128 + SIGINT;

class JobFollower {
 public:
  JobFollower(Client& client, Loop& loop, const Job& job, Following how)
      : client_(client),
        job_(job),
        target_{&Job::info(), job.meta.ns, job.meta.name},
        how_(std::move(how)),
        status_(job.status),
        terminal_(loop, {main_container().stdin_open, main_container().tty, !how_.has_submitted}, how_.keys),
        replicas_(client, loop, job, [this](auto replica) { return follow_replica(std::move(replica)); }) {}

  Exit run() {
    Loop& loop = co_await CurrentLoop();
    Scope forwarding(loop);
    forwarding.spawn(how_.ports.serve(client_, [this] { return replica_called(replicas_.running(how_.index)); }));
    if (!is_interactive()) {
      if (how_.has_submitted) say_to_stderr(target_.title() + " is submitted, and goes on if you leave.");
      co_return co_await follow_to_end();
    }
    // Ending by these must put the terminal back.
    Signals interrupted(loop, {SIGINT});
    Signals ended(loop, {SIGTERM, SIGHUP});
    if (how_.has_submitted) say_to_stderr(target_.title() + " is submitted. While it waits, Ctrl-C cancels it.");
    const Result<int> outcome = co_await race(
        race(follow_to_end(), leave_after(terminal_.until_detached(), exit_code::done)),
        race(leave_after(interrupted.next(), interrupted_exit_code), leave_after(ended.next(), exit_code::failed)));
    if (!outcome && outcome.error().code == Code::unavailable && !status_.has_ended())
      co_return fail(Code::unavailable, "{}. {}", outcome.error().message, words_on_rejoining());
    if (!has_left_ || status_.has_ended()) co_return outcome;
    const bool waits = !has_joined_ || status_.phase == JobPhase::queued;
    if (outcome == interrupted_exit_code && how_.has_submitted && waits) co_return co_await cancel();
    say_to_stderr(words_on_rejoining());
    co_return outcome;
  }

 private:
  const Container& main_container() const { return job_.spec.replica_template.containers.front(); }
  bool is_interactive() const { return main_container().tty || main_container().stdin_open; }
  Target replica_called(std::string name) const { return {&Replica::info(), target_.ns, std::move(name)}; }

  std::string words_on_rejoining() const {
    const std::string host = client_.given_host().empty() ? "" : " -H " + client_.given_host();
    const std::string ns = client_.was_given_namespace() ? " -n " + target_.ns : "";
    return fmt::format("{} goes on; join it again with: drover{}{} attach {}", target_.title(), host, ns, target_.name);
  }

  Exit leave_after(Task<> cause, int code) {
    co_await cause;
    has_left_ = true;
    co_return code;
  }

  Exit cancel() {
    const Result<json::object> done = co_await with_timeout(10s, client_.call({"POST", target_.path() + "/cancel"}));
    if (!done) co_return while_doing("cannot cancel " + target_.title(), done.error());
    if (how_.removes) CO_TRY(co_await with_timeout(10s, client_.call({"DELETE", target_.path()})));
    say_to_stderr(target_.title() + " was cancelled.");
    co_return interrupted_exit_code;
  }

  Exit follow_to_end() {
    CO_TRY(co_await race(until_ended(), replicas_.watch()));
    CO_TRY(co_await replicas_.finish());
    if (status_.phase == JobPhase::cancelled && job_.spec.array) {
      say_to_stderr(fmt::format("{}: {}", target_.title(), status_.message));
    } else if (status_.phase == JobPhase::cancelled) {
      say_to_stderr(target_.title() + " was cancelled.");
    } else if (status_.phase == JobPhase::failed) {
      say_to_stderr(fmt::format("{} has failed: {}", target_.title(), status_.message));
    } else if (job_.status.has_ended()) {
      say_to_stderr(target_.title() + " has succeeded.");
    }
    if (how_.removes) CO_TRY(co_await client_.call({"DELETE", target_.path()}));
    const bool has_own_code = status_.phase == JobPhase::succeeded || status_.reason == name_of(ReplicaReason::exited);
    co_return has_own_code ? static_cast<int>(status_.exit_code.value_or(exit_code::failed)) : exit_code::failed;
  }

  /// Keeps `status_` up to date, and says why the Job waits.
  Exit until_ended() {
    ObjectWatcher watcher(client_, target_);
    for (std::string shown;;) {
      CO_TRY_LET(document, co_await watcher.next());
      CO_TRY_LET(job, typed_unless_deleted<Job>(target_, std::move(document)));
      status_ = job->status;
      if (status_.has_ended()) co_return exit_code::done;
      if (std::exchange(shown, status_.message) == status_.message || shown.empty()) continue;
      const Result<json::object> table = co_await client_.call({"GET", target_.path(), {}, table_headers()});
      const std::string place = table ? cell_of(Peek(*table), "Place") : "";
      say_to_stderr(fmt::format("{}: {}{}", target_.title(),
                                place.empty() ? "" : fmt::format("number {} in the queue. ", place), shown));
    }
  }

  Task<Result<>> follow_replica(std::shared_ptr<const Replica> replica) {
    const std::int64_t index = replica->spec.run->index;
    if (how_.index && index != *how_.index) co_return {};
    const Target target = replica_called(replica->meta.name);
    if (!std::exchange(has_checked_ports_, true)) CO_TRY(co_await how_.ports.check_access(client_, target));
    const bool has_terminal = is_interactive() && index == how_.index.value_or(0);
    if (has_terminal && main_container().tty) {
      // Whoever joins later has no use for the screens of earlier tries.
      if (!how_.has_submitted && !replica->status.containers.front().running) co_return {};
      co_return co_await join_terminal(target, index);
    }
    if (main_container().tty) co_return {};
    if (!has_terminal) co_return co_await print_replica_log(target, index);
    co_return co_await race(print_replica_log(target, index), feed_input(target));
  }

  /// Null if the process has exited. An agent that has just started, or whose server has, needs a moment to answer.
  Task<Result<StreamPtr>> open_terminal(Target replica) {
    constexpr int most_tries = 80;
    for (int tries = 1;; ++tries) {
      Result<StreamPtr> remote = co_await terminal_.open(client_, replica);
      if (remote) co_return remote;
      const Code code = remote.error().code;
      const bool may_pass = code == Code::conflict || code == Code::unavailable || code == Code::not_found;
      if (may_pass && replicas_.running(how_.index.value_or(0)) != replica.name) co_return StreamPtr();
      if (!may_pass || tries == most_tries) co_return remote;
      co_await sleep(250ms);
    }
  }

  Task<Result<>> join_terminal(Target replica, std::int64_t index) {
    CO_TRY_LET(remote, co_await open_terminal(replica));
    if (!remote) co_return co_await print_replica_log(replica, index);
    has_joined_ = true;
    if (main_container().stdin_open && is_terminal(STDIN_FILENO))
      say_to_stderr(fmt::format("Joined {}. {} leaves it running.{}", target_.title(), how_.keys.words(),
                                how_.has_submitted ? "" : " If you see no prompt, press Enter."));
    co_return co_await terminal_.converse(*remote);
  }

  /// Ends only with an error, so that the log is printed to its end.
  Task<Result<>> feed_input(Target replica) {
    CO_TRY_LET(remote, co_await open_terminal(std::move(replica)));
    has_joined_ = true;
    if (remote) CO_TRY(co_await terminal_.converse(*remote));
    co_await forever();
    co_return {};
  }

  /// A log that cannot be read is no reason to stop following the Job.
  Task<Result<>> print_replica_log(Target replica, std::int64_t index) {
    const bool has_many = (job_.spec.at_once() > 1 || job_.spec.array) && !how_.index;
    if (const Result<> printed = co_await print_log(client_, {"GET", replica.path() + "/log", {{"follow", "true"}}},
                                                    has_many ? fmt::format("[{}] ", index) : "");
        !printed)
      print_error(while_doing(replica.name, printed.error()).value());
    co_return {};
  }

  Client& client_;
  const Job& job_;
  Target target_;
  Following how_;
  JobStatus status_;
  bool has_joined_ = false;
  bool has_left_ = false;
  bool has_checked_ports_ = false;
  JobTerminal terminal_;
  StartedReplicas replicas_;
};

}  // namespace

Exit follow_job(Client& client, const Job& job, Following how) {
  JobFollower follower(client, co_await CurrentLoop(), job, std::move(how));
  co_return co_await follower.run();
}

}  // namespace drover
