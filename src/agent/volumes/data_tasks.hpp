#pragma once

#include "agent/host.hpp"

namespace drover {

/// Gives a container of one of the node's replicas, by the replica's uid and the container's name.
using ContainerFinder = std::function<Result<ContainerFacts>(std::string_view, std::string_view)>;

/// Reads a `wire::DataTask` from the tunnel, does it, and answers. It gives the work up if the tunnel closes.
Task<> serve_data_task(Host& host, StreamPtr tunnel, ContainerFinder find_container);

}  // namespace drover
