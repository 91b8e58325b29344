#include <algorithm>

#include "lifecycle/effects.hpp"

namespace drover::lifecycle {
namespace {

Stop first_step(const Replica& replica, const BeginStop& event) {
  StopPolicy policy = event.policy;
  const bool has_exited = replica.is_idle() || replica.spec.reservation;
  if (has_exited || std::ranges::all_of(replica.status.containers, &std::string::empty, &ContainerStatus::id))
    policy.hook.clear();
  // The wait is for replicas that may be serving someone.
  if (replica.status.phase != Phase::running) policy.wait = 0s;
  Stop stop{.until = event.now + policy.wait, .policy = policy, .has_exited = has_exited};
  stop.step = stop.step_after_traffic();
  if (event.has_traffic) {
    stop.step = StopStep::leaving_traffic;
    stop.until = event.now + traffic_patience;
  }
  return stop;
}

}  // namespace

void take_effect(Replica& replica, const BeginStop& event) {
  ReplicaSpec& spec = replica.spec;
  if (!spec.stop) spec.stop.emplace(first_step(replica, event));
  spec.stop->reason = event.reason;
  spec.stop->replace = event.replace;
  spec.stop->remains = event.remains;
  if (event.remains == Remains::removed) replica.meta.deleted = event.now;
  spec.state = DesiredState::stopped;
  spec.reservation.reset();
  spec.start.reset();
  spec.slice_ends = {};
  if (replica.status.phase == Phase::succeeded) note_success(replica);
  if (spec.run && spec.run->message.empty() && spec.run->outcome == RunOutcome::none)
    spec.run->message = event.reason.text();
  replica.status.ready = false;
  if (replica.is_lost()) return;
  replica.status.phase = Phase::stopping;
  replica.status.clear_reason();
}

void take_effect(Replica& replica, const TrafficDrained& event) {
  Stop& stop = *replica.spec.stop;
  stop.until = std::min(stop.until, event.step_ends);
}

void take_effect(Replica& replica, const AdvanceStop& event) {
  Stop& stop = *replica.spec.stop;
  if (stop.step == StopStep::leaving_traffic) stop.until = event.now + stop.policy.wait;
  stop.step = event.step;
  if (stop.step != StopStep::reporting) return;
  // The room and the identity slot are free, however long the hook takes.
  stop.has_exited = true;
  stop.replace = false;
}

void take_effect(Replica& replica, const HookCalled& event) {
  Stop& stop = *replica.spec.stop;
  if (stop.step == StopStep::reporting) {
    stop.policy.hook.clear();
    return;
  }
  stop.step = StopStep::waiting;
  if (event.was_taken) stop.until = event.now + stop.policy.wait;
}

void take_effect(Replica& replica, const WriteOff& /*event*/) { replica.spec.stop->replace = false; }

void take_effect(Replica& replica, const FinishStop& /*event*/) {
  replica.spec.stop.reset();
  show_outcome(replica);
  // A Job's replica never runs again.
  if (replica.spec.run) replica.spec.address = {};
}

void take_effect(Replica& /*replica*/, const Erase& /*event*/) {}

}  // namespace drover::lifecycle
