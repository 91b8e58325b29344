#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// Gives `run` its `--time`, `--array`, `--nodes` and `--signal`.
void add_batch_flags(CLI::App& command, RunFlags& flags);

}  // namespace drover
