#include "decide/plan.hpp"

#include "decide/steps.hpp"

namespace drover {

void Obstacle::describe(Fields<Obstacle>& fields) {
  fields.add("reason", &Obstacle::reason);
  fields.add("message", &Obstacle::message);
  fields.add("stalls", &Obstacle::stalls).always();
}

std::size_t Plan::actions() const {
  return adoptions.size() + releases.size() + starts.size() + placements.size() + stops.size() + terminations.size() +
         removals.size() + takeovers.size();
}

void Plan::look_again_by(Time time) { look_again = std::min(look_again.value_or(time), time); }

Plan plan_workload(const State& state, const Workload& workload, Time now) {
  Planning planning{state, state.replicas_of(workload), now};
  Plan& plan = planning.plan;
  plan.failures = recent_failures(workload, now);
  const auto take = [&](auto step) {
    if (plan.actions() > 0) return;
    if constexpr (std::is_invocable_v<decltype(step), Planning&>) {
      step(planning);
    } else {
      step(planning, workload);
    }
  };

  if (workload.meta.is_being_deleted()) {
    take(stop_everything);
    take(advance_stops);
    // No successor is due any more.
    plan.starts.clear();
  } else {
    plan.desired = workload.spec.desired(head_count(planning.group));
    take(sort_out_ownership);
    take(advance_stops);
    take(finish_handovers);
    take(shrink);
    take(renew_pending);
    take(place_pending);
    take(grow);
    take(move_failed);
    take(roll);
  }
  take(report_trouble);
  return std::move(plan);
}

Plan plan_strays(const State& state, std::string_view ns, Time now) {
  Planning planning{state, state.strays_in(ns), now};
  advance_stops(planning);
  planning.plan.starts.clear();
  if (planning.plan.actions() == 0) place_pending(planning);
  return std::move(planning.plan);
}

}  // namespace drover
