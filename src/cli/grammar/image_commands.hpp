#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `image load`, `image ls`, `image rm` and `image prune`.
void add_image_commands(Grammar& grammar);

}  // namespace drover
