#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Begins a rollout to a copy of the workload's present Revision, so that all its replicas are replaced by its own
/// strategy. Only an image with `imagePullPolicy: Always` is resolved again.
Result<> restart_workload(Transaction& transaction, const Workload& workload);

/// The same for each Workload of the Stack, once. Gives their names, those that others depend on first.
Result<Strings> restart_stack(Transaction& transaction, const Stack& stack);

/// The named Workloads, and after them those that restart with them, directly or through others.
Strings with_restarting_dependents(const State& state, const std::string& ns, Strings names);

/// Restarts the Workloads that depend on `changed`, or on its Job, with `restart: true`, now that it has a new
/// Revision. Their rollouts wait until its own is over. A Job that has ended and depends on it in that way runs again.
void restart_dependents(Transaction& transaction, const Workload& changed);

}  // namespace drover
