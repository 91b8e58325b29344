#pragma once

#include "base/json.hpp"

namespace drover {

inline constexpr std::string_view old_definition_version = "apiextensions.k8s.io/v1beta1";

/// Rewrites a CustomResourceDefinition of that version as one of `v1`.
void renew_definition(json::object& document);

}  // namespace drover
