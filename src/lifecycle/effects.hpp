#pragma once

#include "lifecycle/events.hpp"

// What each event writes to a replica. Only `transition` calls these, once it has seen that the state allows the event.

namespace drover::lifecycle {

// starting.cpp
void take_effect(Replica& replica, const Place& event);
void take_effect(Replica& replica, const Create& event);
void take_effect(Replica& replica, const Resume& event);
void take_effect(Replica& replica, const RoomFreed& event);
void take_effect(Replica& replica, const CancelReservation& event);
void take_effect(Replica& replica, const OrderStart& event);
void take_effect(Replica& replica, const CancelStart& event);

// running.cpp
void take_effect(Replica& replica, const Report& event);
void take_effect(Replica& replica, const NodeLost& event);
void take_effect(Replica& replica, const NodeRemoved& event);
void take_effect(Replica& replica, const Complete& event);

// stopping.cpp
void take_effect(Replica& replica, const BeginStop& event);
void take_effect(Replica& replica, const TrafficDrained& event);
void take_effect(Replica& replica, const AdvanceStop& event);
void take_effect(Replica& replica, const HookCalled& event);
void take_effect(Replica& replica, const WriteOff& event);
void take_effect(Replica& replica, const FinishStop& event);
void take_effect(Replica& replica, const Erase& event);

/// For a Job's replica whose containers have all exited 0 by themselves: keeps that outcome through its stop.
void note_success(Replica& replica);
/// A node reports Stopped of a replica that is done, or is of a Job and kept for its log. This shows how it ended.
void show_outcome(Replica& replica);

}  // namespace drover::lifecycle
