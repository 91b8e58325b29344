#pragma once

#include "agent/network/firewall/nft_table.hpp"
#include "agent/network/topology.hpp"

namespace drover {

/// What the host has to say about the rules.
struct HostPorts {
  /// The port of each view's resolver.
  NameMap<std::int64_t> resolvers;
  /// Published ports on which something else listens here.
  std::vector<HostPort> taken;
};

/// Who may reach what is decided on the node that a packet starts from, so what comes through the tunnel is trusted.
/// Only NetworkPolicies are checked again where it arrives.
/// Every name in the table is ours or a hash, and every value a number, so no user's text is in it.
NftTable rules_for(const Topology& topology, const HostPorts& ports);

}  // namespace drover
