#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// By its name, its id or the start of that, among those that the caller sees. Null if it is no Network.
const Network* find_network(const Call& call, std::string_view reference);

}  // namespace drover::docker
