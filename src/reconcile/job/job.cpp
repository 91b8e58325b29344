#include "reconcile/job/job.hpp"

#include <algorithm>

#include "lifecycle/state.hpp"
#include "plan/node_failures.hpp"
#include "plan/quota.hpp"
#include "plan/shares.hpp"
#include "reconcile/pending.hpp"
#include "reconcile/stops.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

constexpr Duration first_retry_pause = 1s;
constexpr Duration longest_retry_pause = 1min;
/// How many nodes may be unable to start a replica before that counts as its failure.
constexpr std::size_t most_nodes_tried = 3;
constexpr std::int64_t most_runs_kept = 50;

const RevisionView& revision_of_job(const Planning& planning) {
  return planning.state.revision(planning.owner->meta.ns, planning.owner->status.revision);
}

void cut_short(Plan& plan, const Replica& replica, StopCause cause) {
  plan.stops.push_back({&replica, cause, false, Remains::kept});
}

void record_outcome(Plan& plan, const Replica& replica, RunOutcome outcome) {
  plan.outcomes.emplace_back(&replica, Run{replica.spec.run->index, outcome, replica.status.message});
  cut_short(plan, replica, outcome == RunOutcome::succeeded ? StopCause::run_succeeded : StopCause::run_failed);
}

bool can_try_elsewhere(Planning& planning, const Replica& replica) {
  std::vector<NodeFailure>& failures = planning.plan.failures;
  record_failure(failures, {replica.spec.node, 1, planning.now, replica.status.message});
  if (failures.size() >= most_nodes_tried || is_tied(planning.state, replica)) return false;
  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  PlacementRequest request{revision_of_job(planning)};
  std::ranges::copy_if(planning.group.troubled, std::back_inserter(request.leaving),
                       [](const Replica* other) { return other->status.phase == Phase::failed; });
  const Strings nodes = scheduler->place(request).nodes;
  return !nodes.empty() && !has_failed_on(failures, nodes.front());
}

void count_failure(Planning& planning, const Job& job, const Replica& replica, JobStatus& next) {
  record_outcome(planning.plan, replica, RunOutcome::failed);
  next.exit_code.reset();
  for (const ContainerStatus& container : replica.status.containers) {
    if (!next.exit_code && container.exit_code.value_or(0) != 0) next.exit_code = container.exit_code;
  }
  next.retry_at = planning.now + back_off(first_retry_pause, next.failed, longest_retry_pause);
  if (++next.failed <= job.spec.retries) return;
  next.end(JobPhase::failed, std::string(name_of(replica.status.reason)),
           fmt::format("{} on {}: {}", replica.meta.name, replica.spec.node, replica.status.message), planning.now);
}

/// A completion counts once, though it may have run twice, as on a silent node and in its place.
void count_success(const Job& job, const Replica& replica, JobStatus& next, Time now) {
  if (std::erase(next.open, replica.spec.run->index) == 0 || ++next.succeeded < job.spec.wanted()) return;
  next.exit_code = 0;
  next.end(JobPhase::succeeded, "", "", now);
}

void count_run(Planning& planning, const Job& job, const Replica& replica, JobStatus& next) {
  Plan& plan = planning.plan;
  if (is_in<lifecycle::Succeeded>(replica)) {
    record_outcome(plan, replica, RunOutcome::succeeded);
    count_success(job, replica, next, planning.now);
  } else if (!std::ranges::binary_search(next.open, replica.spec.run->index)) {
    cut_short(plan, replica, StopCause::run_superseded);
  } else if (is_in<lifecycle::Failed>(replica)) {
    if (replica.status.reason == ReplicaReason::exited || !can_try_elsewhere(planning, replica))
      return count_failure(planning, job, replica, next);
    plan.stops.push_back({&replica, StopCause::start_failed});
  } else if (replica.is_lost() && !is_tied(planning.state, replica) &&
             cause_to_leave(*planning.state.node(replica.spec.node)->node, *planning.owner) == ReplacementCause::loss) {
    cut_short(plan, replica, StopCause::node_lost);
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
  if (job.status.retry_at != Time()) return fmt::format("Retry {} of {} is due.", job.status.failed, job.spec.retries);
  const auto found = std::ranges::find_if(plan.blocked_reasons,
                                          [](const BlockedReason& one) { return one.cause != BlockedCause::stopping; });
  return found == plan.blocked_reasons.end() ? "" : found->message;
}

/// Counts the replicas that have succeeded while they were stopping, so that their completions are not run again.
void count_late_successes(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  if (job.status.has_ended() || planning.group.stopping.empty()) return;
  JobStatus next = job.status;
  for (const Replica* replica : planning.group.stopping) {
    if (replica->spec.run->outcome == RunOutcome::succeeded) count_success(job, *replica, next, planning.now);
  }
  set_job(planning, job, std::move(next));
}

/// Counts the replicas that have ended, ends the Job, and stops what is no longer to run.
void count_runs(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  JobStatus next = job.status;
  for (const Replica* replica : planning.group.all) {
    if (replica->is_stopping()) continue;
    if (next.has_ended() && !is_in<lifecycle::Succeeded>(*replica)) {
      cut_short(planning.plan, *replica, StopCause::job_ended);
    } else if (job.spec.is_suspended && !is_in<lifecycle::Succeeded, lifecycle::Failed>(*replica)) {
      cut_short(planning.plan, *replica, StopCause::job_suspended);
    } else {
      count_run(planning, job, *replica, next);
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
  planning.plan.desired = next.has_ended() || job.spec.is_suspended
                              ? 0
                              : std::min(job.spec.parallelism, job.spec.wanted() - next.succeeded);
  // What ends in the moment before its stop arrives does not reopen the case.
  if (!job.status.has_ended()) set_job(planning, job, std::move(next));
}

void start_runs(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  JobStatus next = job.status;
  if (next.has_ended() || job.spec.is_suspended) return;
  if (next.retry_at > planning.now) return planning.plan.look_again_by(next.retry_at);
  next.retry_at = {};
  // A replica that is stopping keeps its place, so that no completion runs twice at once on nodes that can be heard.
  std::set<std::int64_t> held;
  for (const Replica* replica : planning.group.all) {
    if (!replica->is_stopping() || !replica->is_lost()) held.insert(replica->spec.run->index);
  }
  // A lost run's node is back before its successor found room.
  for (const Replica* old : planning.group.stopping) {
    if (old->is_lost()) continue;
    std::ranges::copy_if(planning.group.pending, std::back_inserter(planning.plan.removals),
                         [&](const Replica* waiting) { return waiting->spec.run->index == old->spec.run->index; });
  }
  const std::int64_t finishing =
      std::ranges::count_if(held, [&](std::int64_t index) { return !std::ranges::binary_search(next.open, index); });
  while (std::ssize(next.open) + finishing < job.spec.parallelism && next.begun < job.spec.wanted())
    next.open.push_back(next.begun++);
  const Headroom in_store = store_headroom(planning.state, revision_of_job(planning));
  for (const std::int64_t index : next.open) {
    if (held.contains(index)) continue;
    if (std::ssize(planning.plan.starts) == largest_step) break;
    if (std::ssize(planning.plan.starts) >= in_store.replicas) {
      planning.plan.blocked_reasons.push_back(in_store.limit);
      planning.plan.blocked_reasons.back().message = fmt::format("Cannot start more: {}.", in_store.limit.message);
      planning.plan.look_again_by(planning.now + store_room_interval);
      break;
    }
    planning.plan.starts.push_back(
        {.identity_slot = fmt::format("{}-{}", planning.owner->meta.name, index), .index = index});
  }
  set_job(planning, job, std::move(next));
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
  until_one_acts(planning, count_late_successes, advance_stops, settle_reservations, count_runs, drop_old_runs);
  until_one_acts(planning, renew_waiting_runs, start_runs, place_pending);
  until_one_acts(planning, report_job);
}

}  // namespace drover
