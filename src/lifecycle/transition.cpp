#include "lifecycle/transition.hpp"

#include "lifecycle/effects.hpp"

namespace drover {
namespace lifecycle {
namespace {

/// Which events a replica's state allows.
class Allows {
 public:
  explicit Allows(const Replica& replica) : replica_(replica), state_(state_of(replica)) {}

  bool operator()(const Place& /*event*/) const { return in<Pending>(); }
  bool operator()(const Create& /*event*/) const { return in<Pending>() && is_manual(); }
  bool operator()(const Resume& /*event*/) const { return in<Stopped>() && !replica_.spec.run; }
  bool operator()(const RoomFreed& /*event*/) const { return in<Reserved>(); }
  bool operator()(const CancelReservation& /*event*/) const { return in<Reserved>(); }
  bool operator()(const OrderStart& /*event*/) const { return in<Stopping, Stopped>() && is_manual(); }
  bool operator()(const CancelStart& /*event*/) const { return in<Reserved, Stopping, Stopped>(); }

  bool operator()(const Report& /*event*/) const { return replica_.is_assigned(); }
  bool operator()(const NodeLost& /*event*/) const { return replica_.is_placed() && !replica_.is_idle(); }
  bool operator()(const NodeRemoved& /*event*/) const { return in<Done>(); }
  bool operator()(const Complete& /*event*/) const { return in<Succeeded>(); }

  bool operator()(const BeginStop& event) const {
    if (event.remains == Remains::kept) return is_started(replica_);
    return replica_.is_assigned() && !replica_.meta.is_being_deleted();
  }
  bool operator()(const TrafficDrained& /*event*/) const { return is_at(StopStep::leaving_traffic); }
  bool operator()(const AdvanceStop& event) const {
    const auto* stopping = std::get_if<Stopping>(&state_);
    if (stopping == nullptr || event.step <= stopping->stop->step) return false;
    return event.step != StopStep::reporting || stopping->is_confirmed;
  }
  bool operator()(const HookCalled& /*event*/) const {
    return is_at(StopStep::announcing) || is_at(StopStep::reporting);
  }
  bool operator()(const WriteOff& /*event*/) const { return in<Stopping>() && replica_.is_lost(); }
  bool operator()(const FinishStop& /*event*/) const {
    return has_exited() && replica_.spec.stop->remains == Remains::kept;
  }
  bool operator()(const Erase& /*event*/) const {
    return !replica_.is_assigned() || replica_.is_idle() || has_exited();
  }

 private:
  template <class... States>
  bool in() const {
    return (std::holds_alternative<States>(state_) || ...);
  }

  bool is_manual() const { return static_cast<bool>(replica_.spec.manual); }
  bool is_at(StopStep step) const { return in<Stopping>() && replica_.spec.stop->step == step; }

  /// A stop reaches the step Reporting only on its node's word, so a later report does not undo that.
  bool has_exited() const {
    const auto* stopping = std::get_if<Stopping>(&state_);
    return stopping != nullptr && (stopping->is_confirmed || stopping->stop->step == StopStep::reporting);
  }

  const Replica& replica_;
  ReplicaState state_;
};

}  // namespace
}  // namespace lifecycle

bool allows(const Replica& replica, const ReplicaEvent& event) { return std::visit(lifecycle::Allows(replica), event); }

Result<> transition(Replica& replica, const ReplicaEvent& event) {
  if (!allows(replica, event)) {
    return fail(Code::conflict, "{} is {}, which does not allow {}", replica.title(), name_of(state_of(replica)),
                name_of(event));
  }
  std::visit([&](const auto& allowed) { lifecycle::take_effect(replica, allowed); }, event);
  return {};
}

std::string_view name_of(const ReplicaEvent& event) {
  return std::visit([]<class Held>(const Held& /*unused*/) { return Held::name; }, event);
}

}  // namespace drover
