#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Refuses a change that would leave a NetworkPolicy unenforced: a policy for replicas that it cannot hold for, or
/// labels or a template that would bring such replicas under one. It does nothing for other kinds.
void check_policies_hold(const State& state, const Object& object, ValidationErrors& faults);

/// Records a warning for each policy that no longer holds for replicas on this node, whose agent has been restarted
/// without routing or downgraded.
void warn_of_lapsed_policies(Transaction& transaction, const Node& node);

}  // namespace drover
