#pragma once

#include "base/result.hpp"
#include "lifecycle/events.hpp"
#include "lifecycle/state.hpp"

namespace drover {

/// The one way in which a replica's state changes. An event that the state does not allow gives a conflict, and
/// leaves the replica as it was. For a stored replica, call the overload in cluster/replicas.hpp.
Result<> transition(Replica& replica, const ReplicaEvent& event);

/// True if `transition` would take the event.
bool allows(const Replica& replica, const ReplicaEvent& event);

std::string_view name_of(const ReplicaEvent& event);

}  // namespace drover
