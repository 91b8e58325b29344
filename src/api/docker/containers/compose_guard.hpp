#pragma once

#include "api/docker/call.hpp"

namespace drover::docker {

/// Refuses the requests with which `docker compose up`, `run`, `stop`, `kill`, `rm` and `down` would change a project
/// that was applied. Drover would start again what Compose had stopped, and the user would get an outage instead of
/// what was asked for. `route` is the pattern of the request's path, such as `containers/*/stop`.
Result<> guard_applied_projects(const Call& call, std::string_view route);

}  // namespace drover::docker
