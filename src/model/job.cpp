#include "model/job.hpp"

#include "model/quota.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_at_once = 10'000;

/// A Job has one of three shapes: completions, an array or a gang.
void check_job_shape(const JobSpec& spec, ValidationErrors& faults) {
  if (spec.array && spec.nodes) faults.add("spec.nodes", "a Job is an array or a gang, not both; run one Job for each");
  if (spec.parallelism == 1 && !spec.completions) return;
  if (spec.array)
    faults.add("spec.array", "it takes no parallelism or completions; write 0-99%8 for 100 indexes, 8 at a time");
  if (spec.nodes) faults.add("spec.nodes", "it takes no parallelism or completions, since each node runs one replica");
}

void check_job_times(const JobSpec& spec, ValidationErrors& faults) {
  if (spec.time_limit == 0s) faults.add("spec.timeLimit", "it must be more than nothing");
  if (const std::optional<Duration> allowed = spec.time_to_signal(); allowed && spec.stop.wait > *allowed)
    faults.add("spec.stop.wait", "it is longer than the time limit leaves");
  if (!spec.checkpoint) return;
  if (spec.checkpoint->time < 1s) faults.add("spec.checkpoint.time", "it must be at least 1s");
  if (spec.stop.timeout != StopPolicy().timeout)
    faults.add("spec.stop.timeout", "checkpoint.time takes its place; give only that");
  if (spec.time_limit && spec.checkpoint->time >= *spec.time_limit)
    faults.add("spec.checkpoint.time",
               fmt::format("{} for the checkpoint leaves nothing of the time limit of {}",
                           format_duration(spec.checkpoint->time), format_duration(*spec.time_limit)));
  for (const Container& container : spec.replica_template.containers) {
    if (container.docker.options().stop_timeout || container.docker.fields().contains("StopSignal"))
      faults.add("spec.checkpoint",
                 fmt::format("the container {} has a StopSignal or StopTimeout of its own", container.name));
  }
}

void check_job(const Job& job, ValidationErrors& faults) {
  check_job_shape(job.spec, faults);
  check_job_times(job.spec, faults);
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

void CheckpointPolicy::describe(Fields<CheckpointPolicy>& fields) {
  fields.add("signal", &CheckpointPolicy::signal, "Sent in place of SIGTERM, whatever a replica is stopped for.");
  fields.add("time", &CheckpointPolicy::time,
             "From the signal to SIGKILL. The signal is this far ahead of `timeLimit`.");
}

void IndexTries::describe(Fields<IndexTries>& fields) {
  fields.add("index", &IndexTries::index, "Which.").always();
  fields.add("restarts", &IndexTries::restarts, "How often it was started again, for any reason.");
  fields.add("failures", &IndexTries::failures, "In an array: how often it has failed.");
  fields.add("retryAt", &IndexTries::retry_at, "In an array: it gets no replica before this.");
}

std::int64_t JobSpec::wanted() const {
  return array ? array->indexes.size() : nodes.value_or(completions.value_or(parallelism));
}

std::int64_t JobSpec::at_once() const {
  return array ? std::min(array->limit.value_or(most_indexes_at_once), wanted()) : nodes.value_or(parallelism);
}

StopPolicy JobSpec::stop_policy() const {
  StopPolicy policy = stop;
  if (checkpoint) policy.timeout = checkpoint->time;
  return policy;
}

std::optional<Duration> JobSpec::time_to_signal() const {
  if (!time_limit || !checkpoint) return time_limit;
  // A limit that came from a Quota may be shorter than the checkpoint's time.
  return *time_limit > checkpoint->time ? *time_limit - checkpoint->time : *time_limit;
}

std::optional<Duration> JobSpec::longest_run() const {
  const std::optional<Duration> signalled = time_to_signal();
  return signalled ? std::optional(*signalled + stop_policy().timeout) : std::nullopt;
}

WorkloadSpec JobSpec::workload_spec() const {
  WorkloadSpec spec;
  spec.mode = Mode::job;
  spec.replicas = Count{at_once()};
  spec.all_or_nothing = is_placed_together();
  spec.priority = priority;
  spec.placement = placement;
  if (nodes && !placement.slots) spec.placement.slots = 1;
  spec.stop = stop_policy();
  spec.has_service_variables = has_service_variables;
  spec.on_node_loss.after = lost_after;
  spec.replica_template = replica_template;
  return spec;
}

void JobSpec::describe(Fields<JobSpec>& fields) {
  fields.add("user", &JobSpec::user, "The person who made it.").check([](const std::string& name) {
    return name.empty() ? FieldError() : check_name(name);
  });
  fields.add("parallelism", &JobSpec::parallelism, "How many replicas run at once.").range(1, most_at_once);
  fields.add("completions", &JobSpec::completions, "How many must succeed. Default: `parallelism`.")
      .range(1, most_replicas);
  fields.add("array", &JobSpec::array, "Indexes that fail and are retried apart. `0-99%8` is 100, 8 at a time.");
  fields.add("nodes", &JobSpec::nodes, "A gang of this many replicas, one on a node, that start and stop together.")
      .range(1, most_gang_nodes);
  fields.add("retries", &JobSpec::retries, "How many failures are run again: in all, or in an array, of each index.")
      .range(0, most_replicas);
  fields.add("deadline", &JobSpec::deadline, "It fails this long after its first replica was given a node.");
  fields.add("timeLimit", &JobSpec::time_limit, "How long each run of a replica may take.");
  fields.add("checkpoint", &JobSpec::checkpoint, "How a replica is told to save its work before it is stopped.");
  fields.add("deleteAfter", &JobSpec::delete_after, "It is deleted, with its logs, this long after it has ended.");
  fields.add("after", &JobSpec::after, "Jobs that must succeed first. If one fails or is deleted, this fails.");
  fields.add("dependsOn", &JobSpec::dependencies, "It waits for these, for as long as it takes.");
  fields.add("rerun", &JobSpec::reruns,
             "It runs again when its template is changed, or when it is applied after a failure.");
  fields.add("suspend", &JobSpec::is_suspended,
             "Its replicas are stopped, and none starts. Afterwards it runs the completions that have yet to succeed.");
  fields.add("serviceVariables", &JobSpec::has_service_variables, "As a Workload's.");
  fields.add("allOrNothing", &JobSpec::all_or_nothing, "Place the waiting replicas only when all of them fit.");
  fields.add("waitForNodes", &JobSpec::waits_for_nodes,
             "It is taken though no present node could run it, and waits for one that joins.");
  fields.add("priority", &JobSpec::priority, "As a Workload's. Equals are offered room by fair share.")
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
             "Why it failed: Exited, TimeLimit, FailedIndexes, Deadline, Dependency, IdleGpus, or why a replica never "
             "started.");
  fields.add("message", &JobStatus::message, "Why it waits, or why it failed.");
  fields.add("workload", &JobStatus::workload, "The Workload that runs its replicas.");
  fields.add("after", &JobStatus::after, "The phases in which it last saw the Jobs that it comes after.");
  fields.add("succeeded", &JobStatus::succeeded, "How many replicas have.").always();
  fields.add("failed", &JobStatus::failed, "How many replicas have.").always();
  fields.add("exitCode", &JobStatus::exit_code, "Of the last replica that failed, until the Job succeeds.");
  fields.add("begun", &JobStatus::begun, "How many of the completions have been given a replica.");
  fields.add("open", &JobStatus::open, "The indexes of those that have yet to succeed.");
  fields.add("tries", &JobStatus::tries, "The indexes that have failed or been restarted, and may run again.");
  fields.add("startedIndexes", &JobStatus::started_indexes, "Those that have been started at least once.");
  fields.add("succeededIndexes", &JobStatus::succeeded_indexes, "Of an array.");
  fields.add("failedIndexes", &JobStatus::failed_indexes, "Those of an array that have used up their retries.");
  fields.add("cancelledIndexes", &JobStatus::cancelled_indexes, "Those of an array that were cancelled by number.");
  fields.add("wantsMore", &JobStatus::wants_more, "Some of its replicas run, and others are in the queue.");
  fields.add("reservation", &JobStatus::booking, "The room that is kept for it, at the head of the queue.");
  fields.add("startedAt", &JobStatus::started, "When its first replica was given a node.");
  fields.add("finishedAt", &JobStatus::finished, "When it ended.");
  fields.add("retryAt", &JobStatus::retry_at, "After a failure, no replica is made before this.");
  fields.add("idleEnds", &JobStatus::idle_ends,
             "Set once it has been warned that its GPUs are idle: when it is ended unless they get work.");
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
