#pragma once

#include "cli/grammar/grammar.hpp"
#include "formats/commands/run_flags.hpp"

namespace drover {

/// `gpu list`, `gpu withdraw` and `gpu restore`.
void add_gpu_commands(Grammar& grammar);
/// The flags of `run` that say which GPUs will do.
void add_gpu_flags(CLI::App& command, RunFlags& flags);
CLI::Option* add_simulated_gpus(CLI::App& command, Strings& kinds);

}  // namespace drover
