#include "controllers/workloads/workload_status.hpp"

#include "plan/shares.hpp"
#include "plan/victim_choice.hpp"
#include "state/dependencies.hpp"

namespace drover {
namespace {

Condition dated(Condition next, const WorkloadStatus& before, Time now) {
  const auto earlier = std::ranges::find(before.conditions, next.type, &Condition::type);
  next.since = earlier != before.conditions.end() && earlier->status == next.status ? earlier->since : now;
  return next;
}

}  // namespace

WorkloadStatus status_after(const State& state, const Workload& workload, const Plan& plan, Time now) {
  const ReplicaGroup& group = state.replicas_of(workload);
  WorkloadStatus status = workload.status;
  status.desired = plan.desired;
  status.placed = group.serving() - std::ssize(group.pending);
  status.running = group.running;
  status.ready = group.ready;
  status.updated = count_current(state, workload, group.by_revision);
  status.done = std::ranges::count_if(group.idle, &Replica::is_done);
  status.stopped =
      std::ranges::count_if(group.idle, [](const Replica* replica) { return !replica->is_stopping(); }) - status.done;
  status.stopping = std::ssize(group.stopping);
  status.failures = plan.failures;
  std::erase_if(status.choices, [&](const VictimChoice& choice) { return has_lapsed(workload, choice, now); });

  // A replica that was lost and has been replaced may never be heard of again.
  const bool is_quiet = std::ranges::all_of(group.stopping, &Replica::is_lost);
  const bool done = !workload.meta.is_being_deleted() && !is_stopped(state, workload) && is_quiet &&
                    group.serving() == status.desired && status.ready == status.desired &&
                    status.updated == status.desired;
  Condition ready{"Ready", done ? Truth::yes : Truth::no};
  if (const auto awaited = std::ranges::find(plan.blocked_reasons, BlockedCause::depends_on, &BlockedReason::cause);
      !done && awaited != plan.blocked_reasons.end())
    ready = {"Ready", Truth::no, std::string(name_of(awaited->cause)), awaited->message};
  // With no replicas wanted, the counts alone would call these Ready.
  if (const Job* job = state.job_of(workload);
      job != nullptr && (job->status.has_ended() || job->status.phase == JobPhase::suspended)) {
    ready = {"Ready", done && job->status.phase == JobPhase::succeeded ? Truth::yes : Truth::no,
             std::string(name_of(job->status.phase)), job->status.message};
  }
  Condition stalled{"Stalled"};
  if (const auto blocked_reason = std::ranges::find(plan.blocked_reasons, true, &BlockedReason::stalls);
      blocked_reason != plan.blocked_reasons.end()) {
    stalled = {"Stalled", Truth::yes, std::string(name_of(blocked_reason->cause)), blocked_reason->message};
  }
  status.conditions = {dated(ready, workload.status, now), dated(stalled, workload.status, now)};
  return status;
}

}  // namespace drover
