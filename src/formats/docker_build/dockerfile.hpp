#pragma once

#include <functional>

#include "base/text.hpp"

namespace drover {

/// Calls `choose` with each image that the Dockerfile names in a `FROM`, a `COPY --from` or a `RUN --mount`, with
/// `arguments` and the file's own defaults filled in. Gives the file with the image that `choose` returns in the place
/// of each that differs.
std::string replace_base_images(std::string_view dockerfile, NameMap<std::string> arguments,
                                const std::function<std::string(const std::string&)>& choose);

}  // namespace drover
