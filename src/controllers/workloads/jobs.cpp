#include "controllers/workloads/jobs.hpp"

#include "base/cron.hpp"
#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "cluster/kinds/job_admission.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "model/config.hpp"
#include "state/dependencies.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// Empty once all have succeeded. If one has failed, so does `next`.
std::string wait_for_others(const State& state, const Job& job, JobStatus& next, Time now) {
  Strings awaited;
  for (const std::string& name : job.spec.after) {
    const auto* earlier = state.get<Job>(job.meta.ns, name);
    if (earlier != nullptr) next.after[name] = earlier->status.phase;
    const JobPhase* seen = lookup(next.after, name);
    if (seen != nullptr && *seen == JobPhase::succeeded) continue;
    awaited.push_back(seen == nullptr ? name + " (which does not exist)" : name);
    if (seen == nullptr || (earlier != nullptr && !earlier->status.has_ended_badly())) continue;
    const std::string_view fate = *seen == JobPhase::cancelled ? "was cancelled" : "has failed";
    next.end(JobPhase::failed, "Dependency", fmt::format("job/{} {}", name, earlier == nullptr ? "was deleted" : fate),
             now);
  }
  if (next.has_ended()) return next.message;
  if (const auto* taken = state.get<Workload>(job.meta.ns, job.workload_name()))
    return state.job_of(*taken) == &job ? "Its last run is being removed."
                                        : fmt::format("It needs the name of {}.", taken->title());
  if (const std::optional<UnmetDependency> unmet_dependency =
          first_unmet_among(state, job.meta.ns, job.spec.dependencies))
    return unmet_dependency->words;
  if (!awaited.empty()) return fmt::format("It waits for {}.", join_some(awaited));
  const std::optional<StoreLimit> limit = store_limit_reached(state, job);
  return limit ? fmt::format("It waits, since {}.", words_for(state, job.meta.ns, *limit)) : "";
}

void begin_job(Transaction& transaction, const Job& job) {
  JobStatus next = job.status;
  next.message = wait_for_others(transaction.state(), job, next, transaction.now());
  if (next.message.empty()) {
    Workload workload;
    workload.meta = {job.workload_name(), job.meta.ns};
    workload.meta.owners.edit() = {job.as_owner()};
    workload.meta.by_project = job.meta.by_project;
    workload.spec = job.spec.workload_spec();
    const Workload& made = transaction.create(std::move(workload));
    // The Revision is made at once, so that the next Job finds that much less room in the store.
    if (made.meta.by_project) observe_changes(transaction, made);
    next.workload = made.meta.name;
    next.phase = JobPhase::queued;
  }
  set_job_status(transaction, job, next);
}

void pass_spec_on(Transaction& transaction, const Job& job) {
  const auto* workload = transaction.state().get<Workload>(job.meta.ns, job.status.workload);
  if (workload == nullptr ||
      (workload->meta.by_project == job.meta.by_project && same(workload->spec, job.spec.workload_spec())))
    return;
  transaction.edit(*workload, [&](Workload& next) {
    next.meta.by_project = job.meta.by_project;
    next.spec = job.spec.workload_spec();
    ++next.meta.generation;
  });
}

/// The Jobs that this one's schedule has made, newest first.
std::vector<const Job*> runs_of(const State& state, const Job& job) {
  std::vector<const Job*> runs;
  for (const Object* dependent : state.dependents_of(job)) {
    if (const auto* run = dependent->as<Job>()) runs.push_back(run);
  }
  std::ranges::stable_sort(runs, std::greater(), [](const Job* run) { return run->meta.created; });
  return runs;
}

/// Deletes the ended ones that are too many. Gives those that may still be running something.
std::vector<const Job*> prune_runs(Transaction& transaction, const Job& job, std::int64_t keep) {
  const State& state = transaction.state();
  std::vector<const Job*> running;
  std::map<JobPhase, std::int64_t> seen;
  for (const Job* run : runs_of(state, job)) {
    const auto* workload = state.get<Workload>(job.meta.ns, run->status.workload);
    const bool has_replicas =
        workload != nullptr && !std::ranges::all_of(state.replicas_of(*workload).all, &Replica::is_lost);
    if (has_replicas || (!run->status.has_ended() && !run->meta.is_being_deleted())) {
      running.push_back(run);
    } else if (!run->meta.is_being_deleted() && ++seen[run->status.phase] > keep) {
      (void)delete_object(transaction, *run);
    }
  }
  return running;
}

std::string make_run(Transaction& transaction, const Job& job, Time due) {
  if (const std::optional<StoreLimit> limit = store_limit_reached(transaction.state(), job)) {
    record_event(transaction, job, Severity::warning, "Skipped", words_for(transaction.state(), job.meta.ns, *limit));
    return job.status.last_job;
  }
  Job run;
  run.meta = {fmt::format("{}-{}", job.meta.name, due.time_since_epoch() / 1s), job.meta.ns};
  run.meta.labels = job.meta.labels;
  run.meta.by_project = job.meta.by_project;
  run.meta.owners.edit() = {job.as_owner()};
  run.spec = job.spec;
  run.spec.schedule.reset();
  run.spec.time_limit = time_limit_under(transaction.state().limits_of(job.meta.ns), job.spec.time_limit);
  run.spec.replica_template.labels.emplace("app", job.workload_name());
  if (transaction.state().get<Job>(run.meta.ns, run.meta.name) == nullptr)
    return transaction.create(std::move(run)).meta.name;
  record_event(transaction, job, Severity::warning, "Skipped", run.title() + " exists already");
  return job.status.last_job;
}

/// Of the times that have passed unused, as while no server ran, only the last is made up for.
std::optional<Time> follow_schedule(Transaction& transaction, const Job& job, const JobSchedule& schedule) {
  const Time now = transaction.now();
  JobStatus next = job.status;
  next.phase = JobPhase::scheduled;
  const Result<Cron> cron = Cron::parse(schedule.cron, schedule.time_zone);
  next.message = !cron                                  ? cron.error().message
                 : schedule.paused                      ? "It is paused."
                 : is_stopped(transaction.state(), job) ? "Its Stack is stopped."
                                                        : "";
  // A schedule that is new, changed or resumed begins now.
  if (std::exchange(next.observed_generation, job.meta.generation) != job.meta.generation)
    next.last_due = std::max(next.last_due, now);
  next.next_due = next.message.empty() ? cron->next_after(now) : Time();

  const std::vector<const Job*> running = prune_runs(transaction, job, schedule.keep);
  if (const std::optional<Time> due = next.message.empty() ? cron->latest_in(next.last_due, now) : std::nullopt) {
    if (schedule.start_within && now - *due > *schedule.start_within) {
      record_event(transaction, job, Severity::warning, "Skipped",
                   fmt::format("it could not start within {} of {}", format_duration(*schedule.start_within),
                               format_time(*due)));
      next.last_due = *due;
    } else if (running.empty() || schedule.overlap == Overlap::allow) {
      next.last_job = make_run(transaction, job, *due);
      next.last_due = *due;
    } else if (schedule.overlap == Overlap::skip) {
      record_event(transaction, job, Severity::normal, "Skipped", running.front()->title() + " has not ended");
      next.last_due = *due;
    } else {
      next.message = fmt::format("The next is due once {} has ended.", running.front()->title());
      for (const Job* run : schedule.overlap == Overlap::replace ? running : std::vector<const Job*>())
        (void)delete_object(transaction, *run);
    }
  }
  set_job_status(transaction, job, next);
  return next.next_due == Time() ? std::nullopt : std::optional(next.next_due);
}

}  // namespace

void set_job_status(Transaction& transaction, const Job& job, const JobStatus& next) {
  if (same(next, job.status)) return;
  if (next.has_ended() && !job.status.has_ended()) {
    const bool is_good = next.phase == JobPhase::succeeded;
    record_event(transaction, job, next.phase == JobPhase::failed ? Severity::warning : Severity::normal,
                 name_of(next.phase), is_good ? counted(next.succeeded, "replica") + " succeeded" : next.message);
  }
  transaction.edit(job, [&](Job& changed) { changed.status = next; });
}

std::optional<Time> advance_job(Transaction& transaction, const Job& job) {
  const State& state = transaction.state();
  if (state.get<Namespace>("", job.meta.ns)->meta.is_being_deleted()) return std::nullopt;
  if (job.meta.is_being_deleted()) {
    if (!has_work_left(state, job)) finish_deletion(transaction, job);
    return std::nullopt;
  }
  if (job.spec.schedule) return follow_schedule(transaction, job, *job.spec.schedule);
  if (job.status.phase == JobPhase::waiting) {
    begin_job(transaction, job);
  } else {
    pass_spec_on(transaction, job);
  }

  const JobStatus& status = state.get<Job>(job.meta.ns, job.meta.name)->status;
  if (status.phase == JobPhase::waiting && store_limit_reached(state, job))
    return transaction.now() + store_room_interval;
  // The Jobs that come after this one have yet to see how it ended.
  if (!status.has_ended() || !job.spec.delete_after || !state.jobs_after(job.meta.ns, job.meta.name).empty())
    return std::nullopt;
  if (const Time due = status.finished + *job.spec.delete_after; due > transaction.now()) return due;
  (void)delete_object(transaction, job);
  return std::nullopt;
}

}  // namespace drover
