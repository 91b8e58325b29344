#pragma once

#include <string_view>

namespace drover {

/// The executable built from pause/main.c. It is carried inside this one so that there is no image to pull for it.
std::string_view pause_program();

}  // namespace drover
