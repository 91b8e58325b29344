#pragma once

#include "state/state.hpp"
#include "wire/messages.hpp"

namespace drover {

/// The variables and the signal of a Job's replica that may yet be started. Nothing for any other replica.
Boxed<wire::RunOrders> run_orders_for(const State& state, const Replica& replica);

}  // namespace drover
