#include "lifecycle/state.hpp"

namespace drover {

ReplicaState state_of(const Replica& replica) {
  const ReplicaSpec& spec = replica.spec;
  const ReplicaStatus& status = replica.status;
  if (spec.stop) return lifecycle::Stopping{&*spec.stop, status.phase == Phase::stopped};
  if (spec.is_done) return lifecycle::Done{};
  if (!replica.is_placed()) return lifecycle::Pending{};
  if (spec.reservation) return lifecycle::Reserved{&*spec.reservation};
  if (spec.state == DesiredState::stopped) return lifecycle::Stopped{};
  switch (status.phase) {
    case Phase::running:
      return lifecycle::Running{status.ready};
    case Phase::failed:
      return lifecycle::Failed{status.reason};
    case Phase::succeeded:
      return lifecycle::Succeeded{};
    case Phase::lost:
      return lifecycle::Lost{};
    default:
      // Stopped, too: a node says so of a replica until it hears that the replica is to start again.
      return lifecycle::Starting{};
  }
}

std::string_view name_of(const ReplicaState& state) {
  return std::visit([]<class Held>(const Held& /*unused*/) { return Held::name; }, state);
}

bool is_started(const Replica& replica) {
  return is_in<lifecycle::Starting, lifecycle::Running, lifecycle::Failed, lifecycle::Succeeded, lifecycle::Lost>(
      replica);
}

bool is_exiting(const Replica& replica) { return replica.is_stopping() && !replica.spec.stop->has_exited; }

bool may_be_running(const Replica& replica) { return is_started(replica) || is_exiting(replica); }

bool holds_room(const Replica& replica) { return may_be_running(replica) || is_in<lifecycle::Reserved>(replica); }

}  // namespace drover
