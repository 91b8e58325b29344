#pragma once

#include "state/state.hpp"

namespace drover {

/// The ready ones that have an address, and that it selects.
std::vector<const Replica*> endpoints_of(const State& state, const Service& service);
/// Those that select the replicas of its template.
ObjectSet<Service> services_of(const State& state, const Workload& workload);

/// Whether a Service leads to it.
bool is_in_traffic(const State& state, const Replica& replica);

/// Gives a replica that has just got its node an address there, and its networks, if it is to have any.
/// The node must have one free.
void give_address(const State& state, Replica& replica);

}  // namespace drover
