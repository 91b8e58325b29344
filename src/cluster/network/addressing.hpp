#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// An address in the service range that no Service has. A name gets the same one each time, unless that is taken.
Result<Ipv4> free_service_address(const State& state, const Service& service);
/// Gives a routed node that has no subnet one, or says in its status that none is left.
void give_subnet(const State& state, NodeNetwork& network);

/// After the ClusterNetwork has changed from `before`: gives every node, Service and replica an address in the new
/// range, if that is another. It is refused once a container has one.
Result<> follow_range(Transaction& transaction, const ClusterNetworkSpec& before);

}  // namespace drover
