
#include "reconcile/stops.hpp"

#include "plan/shares.hpp"
#include "reconcile/rollout/state.hpp"

namespace drover {
namespace {

void advance_stop(Planning& planning, const Replica& replica) {
  Plan& plan = planning.plan;
  const Stop& stop = *replica.spec.stop;
  const auto finish = [&] {
    (stop.remains == Remains::kept ? plan.finished_stops : plan.removals).push_back(&replica);
  };
  if (stop.step != StopStep::reporting && replica.status.phase == Phase::stopped) {
    if (stop.policy.hook.empty()) {
      finish();
    } else {
      plan.advances.push_back({&replica, StopStep::reporting});
    }
    if (!stop.replace || planning.owner == nullptr) return;
    // An ordinal's name is not free until its hook has been told.
    if (planning.owner->spec.is_ordinal() && !stop.policy.hook.empty()) return;
    const bool is_update = stop.reason.cause == StopCause::update;
    plan.starts.push_back({.identity_slot = replica.spec.identity_slot,
                           .share = replica.spec.share,
                           .revision = is_update ? "" : revision_after(planning.state, *planning.owner, replica)});
  } else if (stop.replace && is_given_up(planning, replica)) {
    plan.abandoned_stops.push_back(&replica);
  } else if (stop.step == StopStep::reporting && stop.policy.hook.empty()) {
    finish();
  } else if (stop.step == StopStep::leaving_traffic || stop.step == StopStep::waiting) {
    const StopStep next = stop.step == StopStep::waiting ? StopStep::terminating : stop.step_after_traffic();
    // The wait is time to finish in, which a Job's replica that has succeeded has no more use for.
    const bool has_finished =
        stop.step == StopStep::waiting && replica.spec.run.or_default().outcome == RunOutcome::succeeded;
    if (stop.until > planning.now && !has_finished) return plan.look_again_by(stop.until);
    plan.advances.push_back({&replica, next});
  }
}

void report_stops(Planning& planning) {
  Strings silent;
  std::string silent_node;
  bool holds_up = planning.owner != nullptr && planning.owner->meta.is_being_deleted();
  for (const Replica* replica : planning.group.lost) {
    if (!replica->is_stopping()) continue;
    silent.push_back(fmt::format("{} on {}", replica->meta.name, replica->spec.node));
    if (silent_node.empty() || replica->spec.stop->replace) silent_node = replica->spec.node;
    holds_up = holds_up || replica->spec.stop->replace;
  }
  if (const std::int64_t exiting = std::ssize(planning.group.stopping) - std::ssize(silent); exiting > 0)
    planning.plan.blocked_reasons.push_back(
        {BlockedCause::stopping, fmt::format("Waiting for {} to exit.", counted(exiting, "replica")), false});
  if (silent.empty()) return;
  planning.plan.blocked_reasons.push_back(
      {holds_up ? BlockedCause::node_lost : BlockedCause::stopping,
       fmt::format("Lost, and to be stopped when the node is back: {}.", join_some(silent)), holds_up,
       holds_up ? Remedy::for_lost(silent_node) : std::vector<Remedy>()});
}

}  // namespace

bool is_given_up(const Planning& planning, const Replica& replica) {
  return replica.is_lost() &&
         (planning.owner == nullptr ||
          cause_to_leave(*planning.state.node(replica.spec.node)->node, *planning.owner) == ReplacementCause::loss);
}

void advance_stops(Planning& planning) {
  for (const auto& [due, replica] : planning.group.stop_alarms) {
    if (planning.plan.actions() >= largest_step) return;
    if (due > planning.now) {
      planning.plan.look_again_by(due);
      break;
    }
    advance_stop(planning, *replica);
  }
  report_stops(planning);
}

void stop_everything(Planning& planning) {
  if (planning.group.being_deleted == std::ssize(planning.group.all) && planning.group.idle.empty()) return;
  const StopCause reason =
      planning.owner->meta.is_being_deleted() ? StopCause::workload_deleted : StopCause::stack_stopped;
  for (const ReplicaSet* some : {&planning.group.all, &planning.group.idle}) {
    for (const Replica* replica : *some) {
      if (std::ssize(planning.plan.stops) == largest_step) return;
      if (!replica->meta.is_being_deleted()) planning.plan.stops.push_back({replica, reason});
    }
  }
}

}  // namespace drover
