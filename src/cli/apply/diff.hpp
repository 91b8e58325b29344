#pragma once

#include "base/json.hpp"

namespace drover {

/// Prints what a dry run of an apply has found. Gives whether anything would change.
bool print_differences(Peek reply);

}  // namespace drover
