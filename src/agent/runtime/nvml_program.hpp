#pragma once

#include <string_view>

namespace drover {

/// The executable that is built from nvml/main.c.
std::string_view nvml_program();

}  // namespace drover
