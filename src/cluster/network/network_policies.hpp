#pragma once

#include "cluster/transaction.hpp"
#include "model/network_policy.hpp"

namespace drover {

/// These refuse a change that would leave a NetworkPolicy unenforced: a policy for replicas that it cannot hold for, or
/// labels or a template that would bring such replicas under one.
void check_policies_hold(const State& state, const NetworkPolicy& policy, ValidationErrors& faults);
void check_policies_hold(const State& state, const Replica& replica, ValidationErrors& faults);
void check_policies_hold(const State& state, const Workload& workload, ValidationErrors& faults);
void check_policies_hold(const State& state, const Job& job, ValidationErrors& faults);

/// Records a warning for each policy that no longer holds for replicas on this node, whose agent has been restarted
/// without routing or downgraded.
void warn_of_lapsed_policies(Transaction& transaction, const Node& node);

}  // namespace drover
