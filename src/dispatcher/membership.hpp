#pragma once

#include "cluster/transaction.hpp"
#include "dispatcher/peer.hpp"

namespace drover {

/// Makes the Node if it is new, and binds it to the fingerprint of its agent's key. A conflict if another has the name.
Result<> enrol(Transaction& transaction, const std::string& name, const std::string& key);

/// Whether the agent may speak for its node. An `expired` error means that the node has been removed.
Result<> check_agent(const State& state, const Peer& peer);

}  // namespace drover
