#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

// These refuse the requests with which `docker compose up`, `run`, `stop`, `kill`, `rm` and `down` would change a
// project that was applied. Drover would start again what Compose had stopped, and the user would get an outage instead
// of what was asked for.

/// For the creation of a container, a network or a volume.
Result<> guard_compose_creation(const Call& call);
/// For the stop or the removal of the container that the path names.
Result<> guard_compose_container(const Call& call);
Result<> guard_compose_volume(const Call& call);

}  // namespace drover::docker
