#include "lifecycle/effects.hpp"

namespace drover::lifecycle {
namespace {

void take_allocation(Replica& replica, const Allocation& allocation) {
  ReplicaSpec& spec = replica.spec;
  spec.node = allocation.node;
  spec.gpus = allocation.gpus;
  spec.address = allocation.address;
  spec.networks = allocation.networks;
  spec.memory_cap = allocation.memory_cap;
}

void order_start(Replica& replica) {
  const std::vector<ContainerStatus>& containers = replica.status.containers;
  replica.spec.start.emplace({replica.status.starts + 1, containers.empty() ? Time() : containers.front().started});
}

void take_room(Replica& replica, const Boxed<Reservation>& reservation) {
  if (replica.spec.manual) order_start(replica);
  replica.spec.state = DesiredState::running;
  replica.spec.reservation = reservation;
  replica.status.phase = Phase::starting;
  replica.status.clear_reason();
}

/// Makes what the node has reported so far out of date, so that an old Stopped cannot end the next stop. A container
/// from `docker run` counts its starts by its orders instead.
void count_start(Replica& replica) {
  if (!replica.spec.manual) ++replica.status.starts;
}

}  // namespace

void take_effect(Replica& replica, const Place& event) {
  take_allocation(replica, event.allocation);
  take_room(replica, event.reservation);
}

void take_effect(Replica& replica, const Create& event) {
  take_allocation(replica, event.allocation);
  replica.spec.state = DesiredState::stopped;
  replica.status.phase = Phase::starting;
}

void take_effect(Replica& replica, const Resume& event) {
  count_start(replica);
  take_room(replica, event.reservation);
}

void take_effect(Replica& replica, const RoomFreed& /*event*/) {
  // A node that has the replica's containers has reported Stopped all through the wait.
  if (replica.is_assigned()) count_start(replica);
  replica.spec.reservation.reset();
}

void take_effect(Replica& replica, const CancelReservation& /*event*/) {
  const bool has_containers = replica.is_assigned();
  replica.spec.reservation.reset();
  if (has_containers) {
    replica.spec.state = DesiredState::stopped;
    replica.status.phase = Phase::stopped;
    return;
  }
  take_allocation(replica, {});
  replica.status = {};
}

void take_effect(Replica& replica, const OrderStart& /*event*/) { order_start(replica); }

void take_effect(Replica& replica, const CancelStart& /*event*/) { replica.spec.start.reset(); }

}  // namespace drover::lifecycle
