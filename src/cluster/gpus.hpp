#pragma once

#include "cluster/transaction.hpp"

// The server's record of a node's GPUs. An agent says only what it sees now. Which GPUs are withdrawn is in the Node's
// spec, so that it outlasts the agent and the host, and an admin can change it.

namespace drover {

/// Compares what an agent has reported with the node as it is stored, and completes `status`. Gives the GPUs that are
/// withdrawn from now on, among them those that have failed or vanished.
NameMap<std::string> review_gpus(const Node& stored, NodeStatus& status);

/// Puts the GPUs that an admin has withdrawn under their ids, and refuses those that the node does not have.
void resolve_withdrawn_gpus(const Node& stored, NodeSpec& spec, ValidationErrors& faults);

/// Brings the list of GPUs that may be handed out in line with `withdrawn`.
void offer_gpus(const NameMap<std::string>& withdrawn, NodeStatus& status);

/// After a node has changed: records what was withdrawn or restored, and stops the replicas that have lost a GPU.
void act_on_gpus(Transaction& transaction, const Node& before, const Node& after);

}  // namespace drover
