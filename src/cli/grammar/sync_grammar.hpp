#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `sync` and `notify`.
void add_sync_commands(Grammar& grammar);

}  // namespace drover
