#pragma once

#include "controllers/servers/roster.hpp"
#include "dispatcher/dispatcher.hpp"

namespace drover {

/// Tells cluster keys apart, and gives nothing of one away.
std::string cluster_key_id(std::string_view key);

/// The new cluster key in a key ring. It takes both the server's private key and the key before, so neither a server
/// that has been removed nor a copy of a data folder without its key file can open it.
Result<std::string> open_key_ring(std::string_view ring, std::string_view private_key, std::string_view old_key);

Task<Result<>> rotate_cluster_key(Cluster& cluster, ServerRoster& roster);

/// Makes a new authority, which issues all certificates and tokens from now on. The old one is still trusted.
Task<Result<>> begin_authority_rotation(Cluster& cluster);
/// The nodes and servers that still depend on the old authority.
Strings laggards_of_rotation(const Cluster& cluster, const Dispatcher& nodes, const ServerRoster& roster);
Task<Result<>> drop_former_authority(Cluster& cluster);

}  // namespace drover
