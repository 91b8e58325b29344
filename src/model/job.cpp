#include "model/job.hpp"

#include "model/quota.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_at_once = 10'000;

void check_job(const Job& job, ValidationErrors& faults) {
  // The name of a Job's Workload is longer by 4, and the names of a schedule's Jobs by 11.
  const std::size_t longest_name = job.spec.schedule ? 42 : 53;
  if (const FieldError objection = check_short_name(job.meta.name)) return faults.add("metadata.name", *objection);
  if (job.meta.name.size() > longest_name)
    faults.add("metadata.name", fmt::format("longer than the limit of {} characters", longest_name));
  if (job.spec.deadline == 0s) faults.add("spec.deadline", "it must be more than nothing");
  for (std::size_t i = 0; i < job.spec.after.size(); ++i) {
    if (const FieldError objection = check_short_name(job.spec.after[i]))
      faults.add(fmt::format("spec.after[{}]", i), *objection);
  }
  for (std::size_t i = 0; const Container& container : job.spec.replica_template.containers) {
    if (container.docker.options().acts_on_exit())
      faults.add(fmt::format("spec.template.containers[{}].docker.HostConfig", i),
                 "a Job takes no AutoRemove or RestartPolicy; use deleteAfter and retries");
    if (container.may_end())
      faults.add(fmt::format("spec.template.containers[{}]", i),
                 "a Job takes no restartPolicy or maxRestarts; use retries");
    ++i;
  }
}

}  // namespace

void JobSchedule::describe(Fields<JobSchedule>& fields) {
  fields.add("cron", &JobSchedule::cron, "Five fields as in cron, `@daily` and the like, or `@every 30s`.").required();
  fields.add("timeZone", &JobSchedule::time_zone, "A name such as `Europe/Paris`.");
  fields.add("overlap", &JobSchedule::overlap, "What to do when the last one has not ended.");
  fields.add("keep", &JobSchedule::keep, "How many that succeeded are kept, and how many that failed.").range(0, 1000);
  fields.add("paused", &JobSchedule::paused, "Its times pass unused.");
  fields.add("startWithin", &JobSchedule::start_within, "A time that is longer ago than this is not made up for.");
  fields.rule(
      [](const JobSchedule& given, ValidationErrors& faults) { check_schedule(given.cron, given.time_zone, faults); });
}

WorkloadSpec JobSpec::workload_spec() const {
  WorkloadSpec spec;
  spec.mode = Mode::job;
  spec.replicas = Count{parallelism};
  spec.all_or_nothing = all_or_nothing;
  spec.priority = priority;
  spec.placement = placement;
  spec.stop = stop;
  spec.has_service_variables = has_service_variables;
  spec.on_node_loss.after = lost_after;
  spec.replica_template = replica_template;
  return spec;
}

void JobSpec::describe(Fields<JobSpec>& fields) {
  fields.add("user", &JobSpec::user, "The person who made it.");
  fields.add("parallelism", &JobSpec::parallelism, "How many replicas run at once.").range(1, most_at_once);
  fields.add("completions", &JobSpec::completions, "How many must succeed. Default: `parallelism`.")
      .range(1, most_replicas);
  fields.add("retries", &JobSpec::retries, "How many failures in all are run again. One more fails the Job.")
      .range(0, most_replicas);
  fields.add("deadline", &JobSpec::deadline, "It fails this long after its first replica was given a node.");
  fields.add("timeLimit", &JobSpec::time_limit, "How long each run of a replica may take.");
  fields.add("deleteAfter", &JobSpec::delete_after, "It is deleted, with its logs, this long after it has ended.");
  fields.add("after", &JobSpec::after, "Jobs that must succeed first. If one fails or is deleted, this fails.");
  fields.add("dependsOn", &JobSpec::dependencies, "It waits for these, for as long as it takes.");
  fields.add("rerun", &JobSpec::reruns,
             "It runs again when its template is changed, or when it is applied after a failure.");
  fields.add("suspend", &JobSpec::is_suspended,
             "Its replicas are stopped, and none starts. Afterwards it runs the completions that have yet to succeed.");
  fields.add("serviceVariables", &JobSpec::has_service_variables, "As a Workload's.");
  fields.add("allOrNothing", &JobSpec::all_or_nothing, "Place the waiting replicas only when all of them fit.");
  fields.add("priority", &JobSpec::priority, "As a Workload's. Of equals, the older Job is offered room first.")
      .range(0, worst_priority);
  fields.add("placement", &JobSpec::placement, "Where its replicas go.");
  fields.add("stop", &JobSpec::stop, "How its replicas are stopped, whatever the reason.");
  fields.add("lostAfter", &JobSpec::lost_after, "How long a node must be silent before its replicas run elsewhere.");
  fields.add("schedule", &JobSpec::schedule, "It runs nothing itself, and makes a Job like it at each of these times.");
  fields.add("template", &JobSpec::replica_template, "What each replica runs, once. All its containers must exit 0.")
      .required();
}

void JobStatus::end(JobPhase outcome, std::string why, std::string words, Time now) {
  phase = outcome;
  reason = std::move(why);
  message = std::move(words);
  finished = now;
  retry_at = {};
}

void JobStatus::describe(Fields<JobStatus>& fields) {
  fields.add("phase", &JobStatus::phase, "Waiting: for other Jobs. Queued: for room.").always();
  fields.add("reason", &JobStatus::reason,
             "Why it failed: Exited, Deadline, Dependency, or why a replica never started.");
  fields.add("message", &JobStatus::message, "Why it waits, or why it failed.");
  fields.add("workload", &JobStatus::workload, "The Workload that runs its replicas.");
  fields.add("after", &JobStatus::after, "The phases in which it last saw the Jobs that it comes after.");
  fields.add("succeeded", &JobStatus::succeeded, "How many replicas have.").always();
  fields.add("failed", &JobStatus::failed, "How many replicas have.").always();
  fields.add("exitCode", &JobStatus::exit_code, "Of the last replica that failed, until the Job succeeds.");
  fields.add("begun", &JobStatus::begun, "How many of the completions have been given a replica.");
  fields.add("open", &JobStatus::open, "The indexes of those that have yet to succeed.");
  fields.add("startedAt", &JobStatus::started, "When its first replica was given a node.");
  fields.add("finishedAt", &JobStatus::finished, "When it ended.");
  fields.add("retryAt", &JobStatus::retry_at, "After a failure, no replica is made before this.");
  fields.add("observedGeneration", &JobStatus::observed_generation, "For a schedule: the generation that it follows.");
  fields.add("lastDue", &JobStatus::last_due, "A schedule's times up to this have been dealt with.");
  fields.add("nextDue", &JobStatus::next_due, "Its next time.");
  fields.add("images", &JobStatus::images, "What the last apply resolved its images to.");
  fields.add("lastJob", &JobStatus::last_job, "The newest Job that it has made.");
}

const Kind& Job::info() {
  static const Kind kind{
      "drover.dev", "v1", "Job", "jobs", {}, true, "Runs replicas until enough have succeeded, once or on a schedule.",
      make};
  return kind;
}

void Job::describe(Fields<Job>& fields) {
  fields.add("spec", &Job::spec, "What you want.").required();
  fields.add("status", &Job::status, "Written by Drover.").always();
  fields.rule(check_job);
}

}  // namespace drover
