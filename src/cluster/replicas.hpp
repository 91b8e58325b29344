#pragma once

#include "cluster/transaction.hpp"
#include "lifecycle/transition.hpp"

namespace drover {

/// Puts the latest version of a stored replica through an event, and returns the result. The caller chose the event
/// from this transaction's state, so a refusal is a bug, and ends the process.
const Replica& transition(Transaction& transaction, const Replica& replica, const ReplicaEvent& event);

/// The same for a replica that is not stored yet, or for a copy.
void must_transition(Replica& replica, const ReplicaEvent& event);

/// Erases the record of a replica that runs nothing. Only a forced deletion goes past this, to `finish_deletion`.
void erase_replica(Transaction& transaction, const Replica& replica);

}  // namespace drover
