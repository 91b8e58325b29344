
#include <set>

#include "base/random.hpp"
#include "base/yaml.hpp"
#include "cli/client/targets.hpp"
#include "cli/commands.hpp"
#include "cli/debug/logs.hpp"
#include "cli/output.hpp"
#include "cli/workloads/run_from.hpp"
#include "io/files.hpp"
#include "io/process.hpp"
#include "model/job.hpp"
#include "model/replica.hpp"

namespace drover {
namespace {

/// The variables of `--env-file`, followed by those of `-e`. A name with no value takes this process's value, if it has
/// one.
Result<Strings> variables_of(const RunOptions& options) {
  Strings given;
  for (const std::string& file : options.env_files) {
    const Result<std::string> bytes = read_file(file, largest_object);
    if (!bytes) return fail(Code::bad_request, "--env-file: {}", bytes.error().message);
    TRY_LET(lines, read_env_file(*bytes, file));
    std::ranges::copy(lines, std::back_inserter(given));
  }
  std::ranges::copy(options.flags.env, std::back_inserter(given));
  Strings variables;
  for (const std::string& line : given) {
    if (cut(line, '=')) {
      variables.push_back(line);
    } else if (const std::optional<std::string> ours = environment_variable(line.c_str())) {
      variables.push_back(fmt::format("{}={}", line, *ours));
    }
  }
  return variables;
}

std::string name_from_image(std::string_view image) {
  const std::string stem = lowercase(split(split(split(image, '@').front(), '/').back(), ':').front().substr(0, 30));
  return fmt::format("{}-{}", short_name_from(stem), Random::from_system().name_suffix());
}

/// Fills in the Job's name if none was given.
Task<Result<json::object>> document_to_run(Client& client, RunOptions& options) {
  RunFlags& flags = options.flags;
  if (options.from.empty()) {
    if (flags.name.empty() && !flags.words.empty()) flags.name = name_from_image(flags.words.front());
    co_return job_document(flags);
  }
  CO_TRY_LET(origin, co_await find_one_off_origin(client, options.from));
  origin.container = options.container;
  if (flags.name.empty())
    flags.name = fmt::format("{:.40}-run-{}", origin.workload, Random::from_system().name_suffix());
  co_return one_off_document(origin, flags);
}

/// Prints the log of each replica of a Job, from when it has started.
class JobLogs {
 public:
  JobLogs(Client& client, Loop& loop, const Job& job)
      : client_(client),
        workload_{&Workload::info(), job.meta.ns, job.workload_name()},
        has_many_(job.spec.parallelism > 1),
        printers_(loop) {}

  Exit watch() {
    ListWatcher watcher(client_, {"GET", Replica::info().path(workload_.ns),
                                  selector_query("", fmt::format("{}={}", owner_field, workload_.name))});
    while (true) {
      CO_TRY_LET(event, co_await watcher.next());
      if (event.type == "DELETED") continue;
      for (const Peek replica :
           event.type == "LISTED" ? Peek(event.object)["items"].items() : std::vector{Peek(event.object)})
        notice(replica);
    }
  }

  /// For when the Job has ended. Its last replica may not have been seen yet.
  Task<> finish() {
    for (const json::object& replica : (co_await replicas_of(client_, workload_)).value_or(std::vector<json::object>()))
      notice(Peek(replica));
    while (open_ > 0) co_await closed_.wait();
  }

 private:
  void notice(Peek replica) {
    const std::string name = replica["metadata"]["name"].text();
    const Peek status = replica["status"];
    const std::string stop = replica["spec"]["stop"]["reason"].text();
    if (stop.starts_with("seized") && told_.insert(name + stop).second)
      say_to_stderr(fmt::format("{} was {}.", name, stop));
    if (status["reason"].text() == name_of(ReplicaReason::pulling) && told_.insert(name).second)
      say_to_stderr(status["message"].text());
    const std::vector<Peek> containers = status["containers"].items();
    if (containers.empty() || !containers.front()["startedAt"].exists() || !followed_.insert(name).second) return;
    ++open_;
    printers_.spawn(print(name, has_many_ ? fmt::format("[{}] ", replica["spec"]["run"]["index"].integer()) : ""));
  }

  Task<> print(std::string name, std::string prefix) {
    const Target replica{&Replica::info(), workload_.ns, name};
    if (const Result<> printed =
            co_await print_log(client_, {"GET", replica.path() + "/log", {{"follow", "true"}}}, prefix);
        !printed)
      print_error(while_doing(name, printed.error()).value());
    --open_;
    closed_.notify();
  }

  Client& client_;
  Target workload_;
  bool has_many_;
  std::set<std::string> followed_;
  std::set<std::string> told_;
  std::int64_t open_ = 0;
  Signal closed_;
  Scope printers_;
};

/// Says why it waits. Gives its exit code, and in `failure`, why that is not 0.
Exit until_ended(Client& client, Target target, std::string& failure) {
  ObjectWatcher watcher(client, target);
  for (std::string shown;;) {
    CO_TRY_LET(document, co_await watcher.next());
    CO_TRY_LET(job, typed_unless_deleted<Job>(target, std::move(document)));
    const JobStatus& status = job->status;
    if (status.has_ended()) {
      failure = status.message;
      const bool has_own_code = status.phase == JobPhase::succeeded || status.reason == name_of(ReplicaReason::exited);
      co_return has_own_code ? static_cast<int>(status.exit_code.value_or(exit_code::failed)) : exit_code::failed;
    }
    if (std::exchange(shown, status.message) == status.message || status.message.empty()) continue;
    const Result<json::object> table = co_await client.call({"GET", target.path(), {}, table_headers()});
    const std::string place = table ? cell_of(Peek(*table), "Place") : "";
    say_to_stderr(fmt::format("{}: {}{}", target.title(),
                              place.empty() ? "" : fmt::format("number {} in the queue. ", place), status.message));
  }
}

}  // namespace

Exit run_job(Client& client, RunOptions options) {
  RunFlags& flags = options.flags;
  CO_TRY_LET(variables, variables_of(options));
  flags.env = std::move(variables);
  // Whoever follows it deletes it, once all of its log is through.
  if (flags.delete_after.empty()) flags.delete_after = !options.removes ? "7d" : options.detach ? "0s" : "10m";
  CO_TRY_LET(document, co_await document_to_run(client, options));
  const Target target = client.target(Job::info(), flags.name);
  CO_TRY_LET(made, co_await client.send("POST", client.target(Job::info()).path(), document,
                                        options.dry_run ? Pairs{{"dryRun", "All"}} : Pairs()));
  if (options.dry_run) print(to_yaml(document));
  if (options.detach && !options.dry_run) say(target.name);
  if (options.dry_run || options.detach) co_return exit_code::done;

  say_to_stderr(fmt::format("{} is submitted, and goes on if you leave.", target.title()));
  CO_TRY_LET(job, typed<Job>(std::move(made)));
  JobLogs logs(client, co_await CurrentLoop(), *job);
  std::string failure;
  CO_TRY_LET(code, co_await race(until_ended(client, target, failure), logs.watch()));
  co_await logs.finish();
  if (!failure.empty()) say_to_stderr(fmt::format("{} has failed: {}", target.title(), failure));
  if (options.removes) CO_TRY(co_await client.call({"DELETE", target.path()}));
  co_return code;
}

}  // namespace drover
