#include "lifecycle/what_if.hpp"

namespace drover::lifecycle {

void suppose_exited(Replica& replica) {
  replica.status.phase = Phase::stopped;
  replica.spec.stop->policy.hook.clear();
}

void suppose_ready(Replica& replica) {
  replica.spec.reservation.reset();
  replica.status = {Phase::running, true};
}

void suppose_started(Replica& replica) { replica.spec.state = DesiredState::running; }

void suppose_stopped(Replica& replica) { replica.spec.state = DesiredState::stopped; }

}  // namespace drover::lifecycle
