#pragma once

#include "cli/commands.hpp"
#include "server/serving.hpp"

namespace drover {

// Where a server's first state comes from, if it is not a new cluster: from other servers, or from a repository.

/// Where the server listens. A server that joins, or has joined, needs no flag for that.
Task<Result<ListenSettings>> listen_settings_for(const ServerOptions& options,
                                                 const std::optional<StoreMembership>& membership);

/// Asks the servers of `--join` to take this one in, and stores what they hand over.
Task<Result<StoreMembership>> join_as_server(const ServerOptions& options, const DataFolder& folder,
                                             const TcpEndpoint& tcp, std::string name,
                                             const std::optional<StoreMembership>& earlier = {});

/// The text of the backup that `--restore-from` stands for.
Task<Result<std::string>> backup_from_repository(const ServerOptions& options);

}  // namespace drover
