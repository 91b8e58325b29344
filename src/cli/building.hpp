#pragma once

#include "cli/client.hpp"
#include "formats/conversion.hpp"

namespace drover {

/// What can be told without building.
Result<> check_build(const Build& build);

/// Builds it on one of the cluster's engines, and shows how that goes. Gives the image's name, whose tag is its own.
Task<Result<std::string>> build_image(Client& client, const Build& build);

}  // namespace drover
