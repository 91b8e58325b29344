#include "plan/plan.hpp"
#include "reconcile/steps.hpp"
#include "state/dependencies.hpp"

namespace drover {

WorkloadPlanning::WorkloadPlanning(const State& its_state, const Workload& its_workload, Time time)
    : Planning{its_state,
               its_state.replicas_of(its_workload),
               &its_workload,
               time,
               {.failures = recent_failures(its_workload, time)}},
      workload(its_workload),
      revision(state.revision(workload.meta.ns, workload.status.revision)),
      shares(state, workload),
      floor(state.floor_of(workload)),
      rollout_state(state, workload, shares) {}

std::int64_t WorkloadPlanning::room_left_in(std::string_view share) const {
  const bool is_apart = workload.spec.has_many_shares() && workload.spec.at_most;
  return shares.room_in(shares.all().find(share)->second) -
         (is_apart ? std::ranges::count(plan.starts, share, &Plan::Start::share) : std::ssize(plan.starts));
}

namespace {

/// The steps for a workload that keeps a count. The first that finds something to do ends the plan.
void plan_managed(WorkloadPlanning& planning) {
  const Workload& workload = planning.workload;
  Plan& plan = planning.plan;
  const auto take = [&](auto step) {
    if (plan.actions() == 0) step(planning);
  };
  plan.desired = planning.shares.wanted();
  take(sort_out_ownership);
  take(advance_stops);
  take(settle_claims);
  take(complete_replicas);
  take(forget_done_replicas);
  take(keep_time);
  take(choose_home);
  take(count_rollout);
  take(sort_out_standby);
  take(finish_replacements);
  take(workload.spec.is_ordinal() ? shrink_ordinals : shrink);
  take(stop_all_outdated);
  // On trial, one that waits is first offered room as it is, since it may be a failed one's replacement.
  const bool is_on_trial = workload.status.rollout.is_on_trial();
  if (!is_on_trial) take(renew_pending);
  // Those that go together must all exist before any is placed.
  if (workload.spec.all_or_nothing) take(grow);
  take(place_pending);
  if (!workload.spec.all_or_nothing) take(grow);
  if (is_on_trial) take(renew_pending);
  take(relocate);
  take(move_failed);
  take(roll);
  take(steer);
  if (const std::optional<UnmetDependency>& unmet_dependency = planning.rollout_state.unmet_dependency;
      unmet_dependency && plan.desired > 0)
    plan.blocked_reasons.push_back({"DependsOn", unmet_dependency->words, unmet_dependency->is_stuck});
}

}  // namespace

Plan plan_workload(const State& state, const Workload& workload, Time now, Seizing seizing) {
  WorkloadPlanning planning(state, workload, now);
  planning.seizing = seizing;
  planning.holds_back_new = planning.rollout_state.holds_back_new;
  // With nothing placed, a `blueGreen` has nothing to wait for before its switch.
  planning.renews_waiting =
      workload.status.rollout.is_on_trial() &&
      (planning.rollout_state.allowance() > 0 ||
       (planning.rollout_state.strategy == Strategy::blue_green && workload.spec.rollout.auto_promote &&
        !planning.rollout_state.is_halted && planning.group.by_node.empty()));
  Plan& plan = planning.plan;
  const auto take = [&](auto step) {
    if (plan.actions() == 0) step(planning);
  };
  if (workload.meta.is_being_deleted()) {
    take(stop_everything);
    take(advance_stops);
    // No successor is due any more.
    plan.starts.clear();
  } else if (is_stopped(state, workload)) {
    if (!is_still_needed(state, workload)) take(stop_everything);
    take(advance_stops);
    plan.starts.clear();
    plan.blocked_reasons.insert(plan.blocked_reasons.begin(),
                                {"Stopped", "Its Stack is stopped.", true, {{Remedy::Action::start_stack}}});
  } else if (workload.spec.is_manual()) {
    plan.desired = planning.group.active();
    take(advance_stops);
    take(settle_claims);
    take(keep_own_time);
    take(resume);
    take(place_pending);
    take(report_stranded);
  } else if (workload.spec.is_job()) {
    take(count_late_successes);
    take(advance_stops);
    take(settle_claims);
    take(judge_runs);
    take(drop_old_runs);
    take(renew_pending);
    take(start_runs);
    take(place_pending);
    take(tell_job);
  } else {
    plan_managed(planning);
  }
  take(report_trouble);
  return std::move(plan);
}

Plan plan_orphans(const State& state, std::string_view ns, Time now) {
  Planning planning{state, state.orphans_in(ns), nullptr, now};
  advance_stops(planning);
  if (planning.plan.actions() == 0) settle_claims(planning);
  if (planning.plan.actions() == 0) place_pending(planning);
  return std::move(planning.plan);
}

}  // namespace drover
