#pragma once

#include "agent/network/firewall/nft_table.hpp"
#include "agent/network/topology.hpp"

namespace drover {

/// Adds what enforces the directory's NetworkPolicies, or nothing if it has none.
///
/// The rules have hooks of their own. A packet must be accepted at every hook, so a policy can close what the rest of
/// the table leaves open, and can open nothing. They see a packet after a Service's address has been replaced by a
/// replica's. Egress is checked on the sender's node. Ingress is checked where a packet enters the cluster's network,
/// since only that node knows an outside client's address, and again on the receiver's node.
void add_policy_rules(const Topology& topology, NftTable& table);

}  // namespace drover
