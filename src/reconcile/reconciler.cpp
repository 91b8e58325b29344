#include "reconcile/reconciler.hpp"

#include "plan/node_failures.hpp"
#include "reconcile/container/container.hpp"
#include "reconcile/job/job.hpp"
#include "reconcile/pending.hpp"
#include "reconcile/service/service.hpp"
#include "reconcile/stops.hpp"
#include "state/dependencies.hpp"

namespace drover {
namespace {

void wind_down(Planning& planning) {
  const Workload& workload = *planning.owner;
  Plan& plan = planning.plan;
  const bool is_deleted = workload.meta.is_being_deleted();
  if (is_deleted || !is_still_needed(planning.state, workload)) stop_everything(planning);
  until_one_acts(planning, advance_stops);
  // No successor is due any more.
  plan.starts.clear();
  if (is_deleted) return;
  plan.blocked_reasons.insert(
      plan.blocked_reasons.begin(),
      {BlockedCause::stack_stopped, "Its Stack is stopped.", true, {{Remedy::Action::start_stack}}});
}

void report_trouble(Planning& planning) {
  const ReplicaSet& troubled = planning.group.troubled;
  if (troubled.empty()) return;
  // What ails an old replica may be just what the update is for.
  const auto stays = [&](const Replica* replica) {
    const Workload* owner = planning.owner;
    return owner == nullptr || owner->spec.mode != Mode::managed || owner->spec.rollout.paused ||
           replica->is_stopping() || replica->status.reason == ReplicaReason::node_not_ready ||
           replica->spec.revision == planning.state.revision_for(*owner, replica->spec.share);
  };
  const auto lasting = std::ranges::find_if(troubled, stays);
  const Replica& first = **(lasting == troubled.end() ? troubled.begin() : lasting);
  const std::string others = troubled.size() > 1 ? fmt::format(" (and {} more)", troubled.size() - 1) : "";
  planning.plan.blocked_reasons.push_back(
      {cause_of_trouble(first.status),
       fmt::format("{} on {}{}: {}", first.meta.name, first.spec.node, others, first.status.message),
       lasting != troubled.end()});
}

}  // namespace

Plan reconcile_workload(const State& state, const Workload& workload, Time now, SchedulerFactory make_scheduler,
                        Seizing seizing) {
  Planning planning{state, state.replicas_of(workload), &workload, now, make_scheduler, seizing};
  planning.plan.failures = recent_failures(workload, now);
  if (workload.meta.is_being_deleted() || is_stopped(state, workload)) {
    wind_down(planning);
  } else if (workload.spec.is_manual()) {
    reconcile_containers(planning);
  } else if (workload.spec.is_job()) {
    reconcile_job(planning);
  } else {
    reconcile_service(planning);
  }
  until_one_acts(planning, report_trouble);
  return std::move(planning.plan);
}

Plan reconcile_orphans(const State& state, std::string_view ns, Time now, SchedulerFactory make_scheduler) {
  Planning planning{state, state.orphans_in(ns), nullptr, now, make_scheduler};
  until_one_acts(planning, advance_stops, settle_reservations, place_pending);
  return std::move(planning.plan);
}

}  // namespace drover
