#pragma once

#include "cli/client/client.hpp"
#include "formats/conversion.hpp"

namespace drover {

/// Whether this machine has `docker buildx`, and the user has not turned it off with DOCKER_BUILDKIT=0.
Task<bool> has_buildx();

/// Builds with the cluster's BuildKit, through the user's own `docker buildx`, which shows the progress and serves
/// the files, secrets, keys and registry logins. Gives the image's id. The Dockerfile is `build.dockerfile_text`,
/// unless the context is remote, and `ignore_rules` is the text of its `.dockerignore`.
Task<Result<std::string>> build_with_buildx(Client& client, const Build& build, std::string ignore_rules);

}  // namespace drover
