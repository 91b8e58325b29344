#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// What the engines say to `GET /system/df`, by node. `type` is `image` or `volume`, or empty for all. It is an error
/// if one of them cannot say.
Task<Result<NameMap<json::value>>> measure_disks(const Call& call, Strings nodes, std::string type);

}  // namespace drover::docker
