#pragma once

#include <vector>

#include "formats/liquid/values.hpp"

namespace drover::liquid {

/// Applies one of Liquid's standard filters. Only `default` makes anything of a value that is not set.
Result<json::value> apply_filter(std::string_view name, const json::value& input,
                                 const std::vector<json::value>& arguments);

}  // namespace drover::liquid
