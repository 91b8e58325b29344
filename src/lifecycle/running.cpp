#include "lifecycle/effects.hpp"

namespace drover::lifecycle {
namespace {

/// Someone has removed a container from `docker run` on its engine, so its record goes too.
void follow_removal(Replica& replica, Time now) {
  ReplicaSpec& spec = replica.spec;
  if (!replica.meta.is_being_deleted()) replica.meta.deleted = now;
  if (!spec.stop) {
    spec.stop.emplace(
        {.reason = StopCause::removed_by_docker, .step = StopStep::terminating, .until = now, .has_exited = true});
  }
  spec.stop->remains = Remains::removed;
  spec.state = DesiredState::stopped;
  spec.start.reset();
  spec.reservation.reset();
}

/// A container from `docker run` holds room for as long as it runs, whoever started or stopped it.
void follow_container(Replica& replica) {
  ReplicaSpec& spec = replica.spec;
  if (spec.stop || replica.status.containers.empty()) return;
  const bool runs = replica.status.containers.front().running;
  if (spec.start && (replica.status.starts >= spec.start->number || (runs && spec.state == DesiredState::stopped)))
    spec.start.reset();
  if (spec.start || spec.reservation) {
    if (spec.state == DesiredState::running && !runs) replica.status.phase = Phase::starting;
    return;
  }
  spec.state = runs ? DesiredState::running : DesiredState::stopped;
  if (!runs) spec.slice_ends = {};
}

}  // namespace

void take_effect(Replica& replica, const Report& event) {
  ReplicaStatus status = *event.status;
  const bool is_gone =
      status.phase == Phase::stopped && (status.containers.empty() || status.reason == ReplicaReason::removed);
  // A Stopped from an earlier run must not end the stop of this one.
  if (!replica.spec.manual && !is_gone && status.starts < replica.status.starts) return;
  // The node may have written the report before it heard of the stop.
  if (replica.is_stopping()) {
    if (!is_gone && (status.phase != Phase::stopped || replica.spec.stop->remains == Remains::removed))
      status.phase = Phase::stopping;
    status.ready = false;
  }
  if (status.phase != Phase::stopped && event.node_is_lost) return;
  // The stop's hook is yet to be told which containers they were, and one from `docker run` must not be made again.
  if (status.containers.empty() && (is_gone || replica.spec.manual)) {
    status.containers = replica.status.containers;
    for (ContainerStatus& container : status.containers) container.running = container.ready = false;
  }
  replica.status = std::move(status);
  // A node that has been told to stop the containers reports Stopped, so this exit is no answer to a signal.
  if (replica.is_stopping() && event.status->phase == Phase::succeeded) note_success(replica);
  show_outcome(replica);
  if (!replica.spec.manual) return;
  if (is_gone) follow_removal(replica, event.now);
  follow_container(replica);
}

void take_effect(Replica& replica, const NodeLost& event) {
  // The node has said that nothing of the replica runs, and its silence does not change that.
  if (replica.status.phase == Phase::stopped) return;
  replica.status = replica.status.out_of_sight(event.cause);
  replica.status.phase = Phase::lost;
}

void take_effect(Replica& replica, const NodeRemoved& /*event*/) {
  replica.spec.node.clear();
  replica.spec.gpus.clear();
  replica.spec.networks.reset();
}

void take_effect(Replica& replica, const Complete& /*event*/) {
  ReplicaSpec& spec = replica.spec;
  spec.is_done = true;
  spec.state = DesiredState::stopped;
  spec.replaces.clear();
  spec.cause = {};
  spec.standby = false;
  spec.slice_ends = {};
  spec.address = {};
}

void note_success(Replica& replica) {
  Boxed<Run>& run = replica.spec.run;
  if (!run || run->outcome != RunOutcome::none) return;
  run->outcome = RunOutcome::succeeded;
  run->message.clear();
}

void show_outcome(Replica& replica) {
  ReplicaStatus& status = replica.status;
  if (replica.is_done()) {
    status.phase = Phase::succeeded;
    status.clear_reason();
  }
  if (!replica.spec.run || !replica.is_idle() || replica.is_stopping()) return;
  constexpr std::array phases{Phase::stopped, Phase::succeeded, Phase::failed};
  status.phase = phases.at(static_cast<std::size_t>(replica.spec.run->outcome));
  status.reason = ReplicaReason::none;
  status.message = replica.spec.run->message;
}

}  // namespace drover::lifecycle
