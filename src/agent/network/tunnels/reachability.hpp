#pragma once

#include "agent/network/topology.hpp"
#include "model/node.hpp"

namespace drover {

/// How another node has answered this one's probes.
struct Contact {
  bool has_answered = false;
  /// Since the last answer. Time in which the server knew the node to be down does not count.
  Duration silence = 0s;
};
/// By the node's name.
using Contacts = NameMap<Contact>;

// The server gives a dead node up after 10 s, before any of these have passed. They follow each other, so that the node
// that is cut off says so before the others would blame themselves.
inline constexpr Duration silence_until_blocked = 15s;
inline constexpr Duration silence_until_first_node_is_blocked = 18s;
inline constexpr Duration silence_until_partial = 21s;

/// Whether packets pass to the other live nodes.
struct Reachability {
  Traffic traffic = Traffic::unknown;
  /// The nodes that do not answer, and the UDP ports of the tunnels to them.
  Strings silent;
  std::set<std::int64_t> ports;
  /// The nodes to which there is no tunnel, because one end has no key.
  Strings without_tunnel;
};

/// A node that reaches no live peer is blocked, and one that reaches only some has partial traffic. A peer that is down
/// or blocked counts against no node that reaches another. If no node reaches any other, the one with the first subnet
/// is not blocked, so that a newcomer with a closed port does not stop a working cluster of one.
Reachability judge_reachability(const Topology& topology, const Contacts& contacts, Traffic before);

/// Whether the node can refuse clear text from now on, without losing a peer that VXLAN still reaches.
bool has_changed_over(const Topology& topology, bool has_wireguard);

}  // namespace drover
