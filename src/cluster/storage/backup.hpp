#pragma once

#include "base/stream.hpp"
#include "cluster/cluster.hpp"

namespace drover {

/// The whole state at this instant, with the key that opens it, as lines of JSON. They are made as they are read.
Task<Result<StreamPtr>> open_backup(Cluster& cluster);

/// What a backup holds, sealed anew for the cluster that is to take it.
Result<Snapshot> read_backup(std::string_view text, const Cluster& cluster);

}  // namespace drover
