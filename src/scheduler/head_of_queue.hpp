#pragma once

#include <optional>

#include "state/state.hpp"

namespace drover {

/// So many Jobs hold nodes at once, which bounds the work that a freed slot causes.
inline constexpr std::size_t most_bookings = 16;

/// The reservation that a Job is to hold, after its waiting replicas have been refused.
///
/// A Job is at the head for a node if no Job before it could use that node, apart from those that have a reservation
/// already. It then reserves the nodes that will have room for it first, unless the very next freed slot is all that it
/// needs. It keeps its reservation until it starts, whatever becomes of its fair share. That is why it cannot starve.
std::optional<Booking> booking_for(const State& state, const Job& job, Time now);

}  // namespace drover
