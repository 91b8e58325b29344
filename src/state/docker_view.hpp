#pragma once

#include "state/state.hpp"

namespace drover {

/// A replica as affinity and filters see it.
Neighbour neighbour_of(const State& state, const Replica& replica);
/// As `Neighbour::is_meant_by`. Placing asks it of every replica on every node, so it looks up no more than it must.
bool is_meant_by(const State& state, const Replica& replica, const Rule& affinity);

/// The labels that a container was made with, brought up to date with its replica's, and with Drover's public ones.
Labels live_labels(const State& state, const Replica& replica, Labels as_made);
/// A replica's node, as classic Swarm describes one.
json::object node_entry(const State& state, const Replica& replica);
/// One of a replica's containers as an entry of Docker's container list, by what its node last reported.
json::object list_entry(const State& state, const Replica& replica, const Container& container, Time now);

}  // namespace drover
