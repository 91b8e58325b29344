#pragma once

#include "base/json.hpp"

namespace drover {

/// What has passed through the interfaces of a process's network, as the `networks` of the Docker API's statistics.
json::object network_figures_of(std::int32_t pid);

}  // namespace drover
