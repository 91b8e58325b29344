#pragma once

#include "cli/grammar/grammar.hpp"

namespace drover {

/// `cancel` and `retry`.
void add_job_commands(Grammar& grammar);
/// Gives `run` its `--time`, `--array`, `--nodes` and `--signal`.
void add_batch_flags(CLI::App& command, RunFlags& flags);

}  // namespace drover
