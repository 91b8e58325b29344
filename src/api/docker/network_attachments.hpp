#pragma once

#include "api/docker/containers/lookup.hpp"

namespace drover::docker {

/// Whether containers that join it can be on any nodes.
bool reaches_across_nodes(const State& state, const Network& network);

/// Describes a container's networks as its client asked for them, and without what Drover has put in their place.
/// `container` is an entry of the engine's list, or an inspection.
void show_networks(const State& state, const Found& found, json::object& container);
/// The running containers that are on a Network with their cluster addresses, as an inspection of that lists them.
json::object attached_containers(const Call& call, const Network& network);

/// `connect` and `disconnect`, for a replica that has an address, and a network that no engine has.
Task<Result<>> change_attachment(const Call& call, const Found& found, std::string network, Peek endpoint);
/// Refuses what only a network in an engine could do.
Result<> check_endpoint(std::string_view network, Peek endpoint);

}  // namespace drover::docker
