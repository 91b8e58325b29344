#pragma once

#include "model/object.hpp"

// People put passwords into `env`, so a viewer is shown the names of variables and not their values.

namespace drover {

inline constexpr std::string_view hidden_value = "(hidden)";
/// kubectl keeps the whole document there.
inline constexpr std::string_view last_applied_annotation = "kubectl.kubernetes.io/last-applied-configuration";

/// A copy with `(hidden)` for each value of a variable, and of an option or a parameter that may become one. Null if
/// the object has none, and can be shown as it is. Most kinds' `redacted` is this.
ObjectPtr with_variables_hidden(const Object& object);

/// For a line such as `NAME=value`.
std::string with_value_hidden(std::string_view line);

/// Refuses a field selector by which hidden values could be guessed.
Result<> check_selects_nothing_hidden(std::string_view field_selector);

}  // namespace drover
