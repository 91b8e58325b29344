#pragma once

#include "state/state.hpp"
#include "wire/messages.hpp"

namespace drover {

/// Adds a replica to a message for its node, with its revision's bundle if the message lacks that.
void add_assignment(const State& state, const Replica& replica, wire::Assignments& message);

/// Whether its assignment has the rules for links in host paths, which follow the Quotas.
bool has_confined_host_paths(const State& state, const Replica& replica);

/// Whether the change alters its assignment.
bool changes_assignment(const Replica& before, const Replica& after);

/// The placed replicas that have the Secret as a registry login. All else that they read is pinned.
std::vector<const Replica*> readers_of(const State& state, const Object& input);

/// The replicas of the revision that a node knows of.
std::vector<const Replica*> replicas_running(const State& state, const Revision& revision);

}  // namespace drover
