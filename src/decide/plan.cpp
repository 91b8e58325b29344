#include "decide/plan.hpp"

#include "decide/steps.hpp"
#include "state/dependencies.hpp"

namespace drover {

void Help::describe(Fields<Help>& fields) {
  fields.add("words", &Help::words);
  fields.add("commands", &Help::commands);
}

void Obstacle::describe(Fields<Obstacle>& fields) {
  fields.add("reason", &Obstacle::reason);
  fields.add("message", &Obstacle::message);
  fields.add("stalls", &Obstacle::stalls).always();
  fields.add("help", &Obstacle::help);
  fields.add("advice", &Obstacle::advice);
}

std::size_t Plan::actions() const {
  return adoptions.size() + releases.size() + starts.size() + placements.size() + stops.size() + advances.size() +
         rests.size() + arrivals.size() + retreats.size() + timekeeping.size() + timings.size() + removals.size() +
         takeovers.size() + write_offs.size() + switches.size() + verdicts.size() + completions.size() +
         std::ranges::count(std::array{rollout.has_value(), victims.has_value(), job.has_value(), rolls_back}, true);
}

void Plan::look_again_by(Time time) { look_again = std::min(look_again.value_or(time), time); }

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
      course(state, workload, shares) {}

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
  take(finish_handovers);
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
  if (const std::optional<Holdup>& holdup = planning.course.holdup; holdup && plan.desired > 0)
    plan.obstacles.push_back({"DependsOn", holdup->words, holdup->is_stuck});
}

}  // namespace

Plan plan_workload(const State& state, const Workload& workload, Time now, Seizing seizing) {
  WorkloadPlanning planning(state, workload, now);
  planning.seizing = seizing;
  planning.holds_back_new = planning.course.holds_back_new;
  // With nothing placed, a `blueGreen` has nothing to wait for before its switch.
  planning.renews_waiting = workload.status.rollout.is_on_trial() &&
                            (planning.course.allowance() > 0 ||
                             (planning.course.strategy == Strategy::blue_green && workload.spec.rollout.auto_promote &&
                              !planning.course.is_halted && planning.group.by_node.empty()));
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
    plan.obstacles.insert(plan.obstacles.begin(),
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

Plan plan_strays(const State& state, std::string_view ns, Time now) {
  Planning planning{state, state.strays_in(ns), nullptr, now};
  advance_stops(planning);
  if (planning.plan.actions() == 0) settle_claims(planning);
  if (planning.plan.actions() == 0) place_pending(planning);
  return std::move(planning.plan);
}

}  // namespace drover
