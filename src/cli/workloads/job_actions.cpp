#include "cli/workloads/job_actions.hpp"

#include <algorithm>
#include <vector>

#include "cli/client/targets.hpp"
#include "cli/output.hpp"
#include "model/job.hpp"

namespace drover {
namespace {

struct JobVerb {
  std::string_view route;
  std::string_view participle;
};
constexpr JobVerb cancelling{"cancel", "cancelled"};
constexpr JobVerb retrying{"retry", "queued again"};

Task<Result<json::object>> ask_for_job_action(Client& client, JobVerb verb, const Target& job,
                                              const JobActionOptions& options, bool dry_run) {
  Pairs query;
  if (!options.indexes.empty()) query.emplace_back("indexes", options.indexes);
  if (dry_run) query.emplace_back("dryRun", "All");
  co_return co_await client.send("POST", fmt::format("{}/{}", job.path(), verb.route), {}, std::move(query));
}

std::string line_for_job_action(JobVerb verb, const std::string& title, Peek reply, const JobActionOptions& options) {
  if (!reply["changed"].is_true())
    return options.indexes.empty() ? fmt::format("{} has ended already: {}", title, reply["phase"].text())
                                   : fmt::format("{}: those indexes have ended already", title);
  const std::string indexes = reply["indexes"].text();
  return fmt::format("{} {}{}{}", title, verb.participle, indexes.empty() ? "" : ": indexes " + indexes,
                     options.dry_run ? " (dry run)" : "");
}

Exit act_on_jobs(Client& client, JobVerb verb, std::vector<Target> jobs, const JobActionOptions& options) {
  std::size_t failures = 0;
  for (const Target& job : jobs) {
    const Result<json::object> reply = co_await ask_for_job_action(client, verb, job, options, options.dry_run);
    const std::string title = job.ns == client.ns() ? job.title() : fmt::format("{} in {}", job.title(), job.ns);
    if (reply) {
      say(line_for_job_action(verb, title, Peek(*reply), options));
    } else {
      print_error(reply.error());
      ++failures;
    }
  }
  if (failures == 0) co_return exit_code::done;
  co_return failures < jobs.size() ? exit_code::done_in_part : exit_code::failed;
}

/// Tries them all first, so that one wrong name leaves the others as they are.
Exit act_on_named_jobs(Client& client, JobVerb verb, const JobActionOptions& options) {
  if (const Result<IndexSet> indexes = IndexSet::parse(options.indexes); !indexes)
    co_return fail(Code::bad_request, "--index: {}", indexes.error().message);
  std::vector<Target> jobs;
  for (const std::string& word : options.names) {
    const auto halves = cut(word, '/');
    if (halves && client.kinds().called(halves->first).value_or(nullptr) != &Job::info())
      co_return fail(Code::bad_request, "{} is not a Job; write NAME or job/NAME", quote(word));
    const Target job = client.target(Job::info(), halves ? std::string(halves->second) : word);
    if (job.name.empty()) co_return fail(Code::bad_request, "{} has no name", quote(word));
    if (std::ranges::count(jobs, job.name, &Target::name) > 0) continue;
    CO_TRY(co_await ask_for_job_action(client, verb, job, options, true));
    jobs.push_back(job);
  }
  co_return co_await act_on_jobs(client, verb, std::move(jobs), options);
}

/// The namespace that was named, or else all that the caller sees. An empty name stands for the whole cluster.
Strings namespaces_to_cancel_in(const Client& client, Peek self) {
  if (client.was_given_namespace()) return {client.ns()};
  Strings all;
  for (const Peek name : self["namespaces"].items()) all.push_back(name.text());
  return all.empty() ? Strings{self["namespace"].text()} : all;
}

Exit cancel_jobs_of_user(Client& client, const JobActionOptions& options) {
  CO_TRY_LET(self, co_await client.call({"GET", "/apis/drover.dev/v1/self"}));
  const std::string user = options.is_for_own ? Peek(self)["user"].text() : options.user;
  if (user.empty()) co_return fail(Code::bad_request, "--mine: you are not signed in as a user; give --user NAME");
  std::vector<Target> waiting;
  std::vector<Target> running;
  for (const std::string& ns : namespaces_to_cancel_in(client, Peek(self))) {
    CO_TRY_LET(listed, co_await client.get(Target{&Job::info(), ns, ""}, selector_query("", "spec.user=" + user)));
    for (const Peek item : Peek(listed)["items"].items()) {
      CO_TRY_LET(job, typed<Job>(item.members()));
      if (job->spec.schedule) say_to_stderr(fmt::format("note: {} has a schedule, which goes on", job->title()));
      if (job->spec.schedule || job->status.has_ended() || job->meta.is_being_deleted()) continue;
      std::vector<Target>& some = job->status.phase == JobPhase::running ? running : waiting;
      some.push_back({&Job::info(), job->meta.ns, job->meta.name});
    }
  }
  // Those that wait go first, or they would start in the room that the others leave.
  waiting.insert(waiting.end(), running.begin(), running.end());
  if (waiting.empty()) say_to_stderr(fmt::format("{} has no Jobs that wait or run.", quote(user)));
  co_return co_await act_on_jobs(client, cancelling, std::move(waiting), options);
}

}  // namespace

Exit run_cancel(Client& client, JobActionOptions options) {
  if (options.is_for_own || !options.user.empty()) co_return co_await cancel_jobs_of_user(client, options);
  if (options.names.empty()) co_return fail(Code::bad_request, "name a Job, or give --user NAME or --mine");
  co_return co_await act_on_named_jobs(client, cancelling, options);
}

Exit run_retry(Client& client, JobActionOptions options) {
  co_return co_await act_on_named_jobs(client, retrying, options);
}

}  // namespace drover
