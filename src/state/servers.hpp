#pragma once

#include "model/cluster_server.hpp"
#include "state/state.hpp"

namespace drover {

/// Where the cluster's servers listen, in order of their names.
Strings server_addresses(const State& state);

}  // namespace drover
