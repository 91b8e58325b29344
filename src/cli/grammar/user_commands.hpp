#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `user` and `whoami`.
void add_user_commands(Grammar& grammar);

}  // namespace drover
