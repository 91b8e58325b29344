#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `--upload`, `-i`, `-t`, `--forward` and `--detach-keys`, for `run`. Add `--detach` first.
void add_interactive_flags(CLI::App& command, RunOptions& options);
void add_attach_command(Grammar& grammar);

}  // namespace drover
