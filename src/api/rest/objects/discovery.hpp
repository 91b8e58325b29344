#pragma once

#include <optional>

#include "model/kinds.hpp"

namespace drover {

/// The document at one of the paths by which clients learn the kinds: `/version`, `/api`, `/apis`, each group and
/// version below those, and `/openapi/v3`. Nothing for any other path.
std::optional<json::object> discover(const Kinds& kinds, const Strings& path);

}  // namespace drover
