#include "reconcile/job/job.hpp"

#include <algorithm>
#include <set>

#include "lifecycle/state.hpp"
#include "model/job_progress.hpp"
#include "plan/node_failures.hpp"
#include "plan/quota.hpp"
#include "plan/shares.hpp"
#include "reconcile/job/gang.hpp"
#include "reconcile/job/queueing.hpp"
#include "reconcile/pending.hpp"
#include "reconcile/stops.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// How many nodes may be unable to start a replica before that counts as its failure.
constexpr std::size_t most_nodes_tried = 3;

const RevisionView& revision_of_job(const Planning& planning) {
  return planning.state.revision(planning.owner->meta.ns, planning.owner->status.revision);
}

void cut_short(Plan& plan, const Replica& replica, StopCause cause) {
  plan.stops.push_back({&replica, cause, false, Remains::kept});
}

void set_outcome(Plan& plan, const Replica& replica, RunOutcome outcome, const std::string& message) {
  Run run = *replica.spec.run;
  run.outcome = outcome;
  run.message = message;
  plan.outcomes.emplace_back(&replica, std::move(run));
}

void record_outcome(Plan& plan, const Replica& replica, RunOutcome outcome) {
  set_outcome(plan, replica, outcome, replica.status.message);
  cut_short(plan, replica, outcome == RunOutcome::succeeded ? StopCause::run_succeeded : StopCause::run_failed);
}

bool can_try_elsewhere(Planning& planning, const Replica& replica) {
  std::vector<NodeFailure>& failures = planning.plan.failures;
  record_failure(failures, {replica.spec.node, 1, planning.now, replica.status.message});
  if (failures.size() >= most_nodes_tried || is_tied(planning.state, replica)) return false;
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  PlacementRequest request{revision_of_job(planning)};
  request.takes_spare_at = planning.takes_spare_at();
  std::ranges::copy_if(planning.group.troubled, std::back_inserter(request.leaving),
                       [](const Replica* other) { return other->status.phase == Phase::failed; });
  const Strings nodes = scheduler->place(request).nodes;
  return !nodes.empty() && !has_failed_on(failures, nodes.front());
}

void count_failure(Planning& planning, const Replica& replica, JobProgress& progress) {
  record_outcome(planning.plan, replica, RunOutcome::failed);
  RunFailure failure{std::string(name_of(replica.status.reason)),
                     fmt::format("{} on {}: {}", replica.meta.name, replica.spec.node, replica.status.message)};
  for (const ContainerStatus& container : replica.status.containers) {
    if (!failure.exit_code && container.exit_code.value_or(0) != 0) failure.exit_code = container.exit_code;
  }
  progress.count_failure(replica.spec.run->index, failure);
}

/// The stop begins early by its wait, so that the signal comes on time.
void watch_time_limit(Planning& planning, const Job& job, const Replica& replica) {
  const std::optional<Duration> allowed = job.spec.time_to_signal();
  // A replica on a silent node may have ended in time.
  if (!allowed || !is_started(replica) || replica.is_lost()) return;
  // The last release did not record when a replica started, so the limit of such a one counts from now.
  if (replica.spec.run->started == Time()) {
    planning.plan.outcomes.emplace_back(&replica, *replica.spec.run).second.started = planning.now;
    return;
  }
  const Time due = replica.spec.run->started + *allowed - job.spec.stop.wait;
  if (due > planning.now) return planning.plan.look_again_by(due);
  cut_short(planning.plan, replica, StopCause::time_limit);
}

void count_run(Planning& planning, const Job& job, const Replica& replica, JobProgress& progress) {
  Plan& plan = planning.plan;
  const Run& run = *replica.spec.run;
  if (run.started != Time() && !progress.is_of_this_start(run.restarts)) {
    cut_short(plan, replica, StopCause::gang_broken);
  } else if (is_in<lifecycle::Succeeded>(replica)) {
    record_outcome(plan, replica, RunOutcome::succeeded);
    progress.count_success(run.index);
  } else if (!progress.is_open(run.index)) {
    cut_short(plan, replica,
              progress.status.cancelled_indexes.contains(run.index) ? StopCause::cancelled : StopCause::run_superseded);
  } else if (is_in<lifecycle::Failed>(replica)) {
    if (replica.status.reason == ReplicaReason::exited || !can_try_elsewhere(planning, replica))
      return count_failure(planning, replica, progress);
    plan.stops.push_back({&replica, StopCause::start_failed});
  } else if (is_given_up(planning, replica) && !is_tied(planning.state, replica)) {
    cut_short(plan, replica, StopCause::node_lost);
  } else {
    watch_time_limit(planning, job, replica);
  }
}

void set_job(Planning& planning, const Job& job, JobStatus next) {
  if (!same(next, job.status)) planning.plan.job = std::move(next);
}

std::string why_it_waits(Planning& planning, const Job& job) {
  Plan& plan = planning.plan;
  for (const Node* node : planning.state.lost_or_draining_nodes()) {
    if (!planning.group.by_node.contains(node->meta.name)) continue;
    const std::string words =
        fmt::format("{} is lost. What it ran runs elsewhere once it has been silent for {}, unless its data is there.",
                    node->meta.name, format_duration(job.spec.lost_after));
    plan.blocked_reasons.push_back(
        node->is_lost()
            ? BlockedReason{BlockedCause::node_lost, words, false}
            : BlockedReason{BlockedCause::job_on_draining_node, "A Job is left to finish on a draining node.", false});
  }
  if (job.status.idle_ends != Time() && planning.group.running > 0)
    return fmt::format("Its GPUs are idle. It is ended at {} unless they get work.", format_time(job.status.idle_ends));
  if (job.status.retry_at != Time() && job.spec.array) return "An index is due for a retry.";
  if (job.status.retry_at != Time()) return fmt::format("Retry {} of {} is due.", job.status.failed, job.spec.retries);
  const auto found = std::ranges::find_if(plan.blocked_reasons,
                                          [](const BlockedReason& one) { return one.cause != BlockedCause::stopping; });
  return found == plan.blocked_reasons.end() ? "" : found->message;
}

/// True once a replica that was stopped for its time limit has exited. Until then it may be writing its checkpoint.
bool has_run_out_of_time(const Replica& replica) {
  return replica.spec.stop->reason.cause == StopCause::time_limit && replica.spec.run->outcome == RunOutcome::none &&
         replica.status.phase == Phase::stopped;
}

/// Counts the replicas that have succeeded while they were stopping, so that their indexes are not run again, and those
/// that have run out of time. After the signal, no exit code is a success.
void count_stopped_runs(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  if (job.status.has_ended() || planning.group.stopping.empty()) return;
  JobProgress progress(job, planning.now);
  for (const Replica* replica : planning.group.stopping) {
    const Run& run = *replica->spec.run;
    if (progress.status.has_ended() || !progress.is_open(run.index) || !progress.is_of_this_start(run.restarts))
      continue;
    if (run.outcome == RunOutcome::succeeded) progress.count_success(run.index);
    if (!has_run_out_of_time(*replica) || progress.has_started_again(run.index, run.restarts)) continue;
    const std::string words =
        job.spec.time_limit ? fmt::format("{} of {}", run.message, format_duration(*job.spec.time_limit)) : run.message;
    set_outcome(planning.plan, *replica, RunOutcome::failed, words);
    progress.count_failure(run.index,
                           {"TimeLimit", fmt::format("{} on {}: {}", replica->meta.name, replica->spec.node, words)});
  }
  set_job(planning, job, std::move(progress.status));
}

/// Counts the replicas that have ended, ends the Job, and stops what is no longer to run.
void count_runs(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  JobProgress progress(job, planning.now);
  JobStatus& next = progress.status;
  for (const Replica* replica : planning.group.all) {
    if (replica->is_stopping()) continue;
    if (next.has_ended() && !is_in<lifecycle::Succeeded>(*replica)) {
      cut_short(planning.plan, *replica,
                next.phase == JobPhase::cancelled ? StopCause::cancelled : StopCause::job_ended);
    } else if (job.spec.is_suspended && !is_in<lifecycle::Succeeded, lifecycle::Failed>(*replica)) {
      cut_short(planning.plan, *replica, StopCause::job_suspended);
    } else {
      count_run(planning, job, *replica, progress);
    }
  }
  // As in Kubernetes, the deadline begins anew when the Job is resumed.
  if (job.spec.is_suspended && !next.has_ended()) next.started = {};
  if (job.spec.deadline && next.started != Time() && !next.has_ended()) {
    const Time due = next.started + *job.spec.deadline;
    planning.plan.look_again_by(due);
    if (due <= planning.now)
      next.end(JobPhase::failed, "Deadline",
               fmt::format("it had not ended after {}", format_duration(*job.spec.deadline)), planning.now);
  }
  planning.plan.desired =
      next.has_ended() || job.spec.is_suspended ? 0 : std::min(job.spec.at_once(), progress.unfinished());
  // What ends in the moment before its stop arrives does not reopen the case.
  if (!job.status.has_ended()) set_job(planning, job, std::move(next));
}

/// Whether a stopping replica's node has been silent for the Job's `lostAfter`. A rank of a broken gang can get no
/// further by itself, so any silence is enough for it.
bool is_run_given_up(const Planning& planning, const Replica& replica) {
  if (!replica.is_lost()) return false;
  const StopCause cause = replica.spec.stop->reason.cause;
  return cause == StopCause::node_lost || cause == StopCause::gang_broken || is_given_up(planning, replica);
}

/// The indexes that have a replica. One that is stopping keeps its place, so that no index runs twice at once, as while
/// it writes a checkpoint on a node that is silent for a moment.
std::set<std::int64_t> held_indexes(const Planning& planning) {
  std::set<std::int64_t> held;
  for (const Replica* replica : planning.group.all) {
    if (!replica->is_stopping() || !is_run_given_up(planning, *replica)) held.insert(replica->spec.run->index);
  }
  return held;
}

/// Makes a replica for each of `indexes`, as far as the namespace has room in the store.
void make_runs(Planning& planning, const Job& job, const std::vector<std::int64_t>& indexes) {
  Plan& plan = planning.plan;
  const Headroom in_store = store_headroom(planning.state, revision_of_job(planning));
  const std::int64_t room = job.spec.nodes && in_store.replicas < std::ssize(indexes) ? 0 : in_store.replicas;
  for (const std::int64_t index : indexes) {
    if (std::ssize(plan.starts) == largest_step) break;
    if (std::ssize(plan.starts) >= room) {
      plan.blocked_reasons.push_back(in_store.limit);
      plan.blocked_reasons.back().message = fmt::format("Cannot start more: {}.", in_store.limit.message);
      plan.look_again_by(planning.now + store_room_interval);
      break;
    }
    plan.starts.push_back({.identity_slot = fmt::format("{}-{}", planning.owner->meta.name, index), .index = index});
  }
}

/// Once fewer of an array's indexes may run at once, takes back the surplus of those that have no room yet.
void narrow_array(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  std::int64_t surplus = std::min(std::ssize(job.status.open) - job.spec.at_once(), largest_step);
  if (!job.spec.array || job.status.has_ended() || surplus <= 0) return;
  std::set<std::int64_t> with_room;
  for (const Replica* replica : planning.group.all) {
    if (replica->is_placed()) with_room.insert(replica->spec.run->index);
  }
  std::set<std::int64_t> taken_back;
  for (auto index = job.status.open.rbegin(); index != job.status.open.rend() && surplus > 0; ++index) {
    if (with_room.contains(*index)) continue;
    taken_back.insert(*index);
    --surplus;
  }
  std::ranges::copy_if(planning.group.pending, std::back_inserter(planning.plan.removals),
                       [&](const Replica* waiting) { return taken_back.contains(waiting->spec.run->index); });
  JobStatus next = job.status;
  std::erase_if(next.open, [&](std::int64_t index) { return taken_back.contains(index); });
  next.begun -= std::ssize(taken_back);
  set_job(planning, job, std::move(next));
}

void start_runs(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  if (job.status.has_ended() || job.spec.is_suspended) return;
  if (!job.spec.array && job.status.retry_at > planning.now) return planning.plan.look_again_by(job.status.retry_at);
  JobProgress progress(job, planning.now);
  progress.status.retry_at = {};
  const std::set<std::int64_t> held = held_indexes(planning);
  // A lost run's node is back before its successor found room.
  for (const Replica* old : planning.group.stopping) {
    if (old->is_lost()) continue;
    std::ranges::copy_if(
        planning.group.pending, std::back_inserter(planning.plan.removals),
        [&](const Replica* waiting) { return job.spec.nodes || waiting->spec.run->index == old->spec.run->index; });
    if (job.spec.nodes) break;
  }
  // A gang starts again once the last of its ranks has exited.
  if (job.spec.nodes && !held.empty()) return set_job(planning, job, std::move(progress.status));
  progress.restart_gang();
  progress.open_up_to(job.spec.at_once() -
                      std::ranges::count_if(held, [&](std::int64_t index) { return !progress.is_open(index); }));
  std::vector<std::int64_t> due;
  Time next_retry = Time::max();
  for (const std::int64_t index : progress.status.open) {
    if (const Time retry = progress.retry_time(index); retry > planning.now) {
      next_retry = std::min(next_retry, retry);
    } else if (!held.contains(index)) {
      due.push_back(index);
    }
  }
  if (next_retry != Time::max()) planning.plan.look_again_by(next_retry);
  // An array that only waits for retries is not in the queue.
  if (next_retry != Time::max() && due.empty() && planning.group.active() == 0) progress.status.retry_at = next_retry;
  make_runs(planning, job, due);
  set_job(planning, job, std::move(progress.status));
}

/// Removes the oldest of the replicas that are kept for their logs.
void drop_old_runs(Planning& planning) {
  if (std::ssize(planning.group.idle) <= most_runs_kept) return;
  std::vector<const Replica*> kept;
  std::ranges::copy_if(planning.group.idle, std::back_inserter(kept),
                       [](const Replica* replica) { return !replica->is_stopping(); });
  // The log of a failure is the more wanted.
  std::ranges::stable_sort(kept, std::greater(), [](const Replica* replica) {
    return std::pair(replica->spec.run->outcome == RunOutcome::failed, replica->meta.created);
  });
  for (std::size_t i = most_runs_kept; i < kept.size(); ++i)
    planning.plan.stops.push_back({kept[i], StopCause::log_expired});
}

/// Says whether the Job runs or is queued, and why.
void report_job(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  JobStatus next = job.status;
  if (next.phase == JobPhase::cancelled)
    return planning.plan.blocked_reasons.push_back({BlockedCause::ended, "Its Job was cancelled.", false});
  if (next.has_ended())
    return planning.plan.blocked_reasons.push_back({BlockedCause::ended,
                                                    next.phase == JobPhase::succeeded
                                                        ? "Its Job has succeeded."
                                                        : fmt::format("Its Job has failed: {}.", next.message),
                                                    false});
  if (job.spec.is_suspended) {
    planning.plan.blocked_reasons.push_back(
        {BlockedCause::suspended, "Its Job is suspended.", false, {{Remedy::Action::unsuspend_job}}});
    next.phase = JobPhase::suspended;
    next.message.clear();
    return set_job(planning, job, std::move(next));
  }
  const ReplicaGroup& group = planning.group;
  const bool runs = group.active() > std::ssize(group.pending);
  const bool is_between_runs = group.active() == 0 && !group.stopping.empty() && next.retry_at == Time();
  if (!is_between_runs) next.phase = runs ? JobPhase::running : JobPhase::queued;
  if (runs && next.started == Time()) next.started = planning.now;
  next.message = why_it_waits(planning, job);
  set_job(planning, job, std::move(next));
}

void renew_waiting_runs(Planning& planning) { renew_pending(planning, largest_step); }

}  // namespace

void reconcile_job(Planning& planning) {
  // Successes come first: once a replica's stop is over, nothing would count its completion.
  until_one_acts(planning, count_stopped_runs, advance_stops, stop_broken_gang, settle_reservations, count_runs,
                 drop_old_runs);
  until_one_acts(planning, narrow_array, renew_waiting_runs, start_runs, place_runs);
  share_gang_victims(planning);
  until_one_acts(planning, report_job, note_place_in_queue);
}

}  // namespace drover
