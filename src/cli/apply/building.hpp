#pragma once

#include "cli/client/client.hpp"
#include "formats/conversion.hpp"

namespace drover {

/// Checks that the build's context and Dockerfile exist, without building.
Result<> check_build(const Build& build);

/// A tag of its own for each image makes a changed image a changed template, and lets a rollout go back.
std::string built_name_of(const Build& build, std::string_view id);
/// Tags an image that some node has with `built_name_of`.
Task<Result<>> tag_as_built(Client& client, const Build& build, std::string id);

/// Orders the builds so that each comes after the builds of its base images.
std::vector<const Build*> in_building_order(const std::vector<Build>& builds);

/// Builds the image on one of the cluster's engines, and shows the progress. Returns the image's unique name. `built`
/// has the unique names of earlier builds, by the name that an engine would list for their `image`.
Task<Result<std::string>> build_image(Client& client, const Build& build, const NameMap<std::string>& built);

}  // namespace drover
