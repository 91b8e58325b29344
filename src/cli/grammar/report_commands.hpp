#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `queue` and `usage`.
void add_report_commands(Grammar& grammar);

}  // namespace drover
