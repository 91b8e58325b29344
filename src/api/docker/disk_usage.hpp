#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// What the engines say to `GET /system/df`, by node. `types` are such as `image` and `volume`; an engine before API
/// 1.42 measures all. It is an error if one of them cannot say.
Task<Result<NameMap<json::value>>> measure_disks(const Call& call, Strings nodes, Strings types);

}  // namespace drover::docker
