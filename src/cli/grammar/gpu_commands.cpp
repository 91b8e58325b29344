#include "cli/grammar/gpu_commands.hpp"

#include "agent/runtime/simulated/simulated_gpus.hpp"
#include "cli/nodes/gpus.hpp"

namespace drover {

void add_gpu_commands(Grammar& grammar) {
  struct Options {
    std::string node;
    std::string gpu;
    std::string cause = "by an admin";
  };
  auto& options = grammar.keep<Options>();
  CLI::App& gpu = *grammar.app.add_subcommand("gpu", "List the GPUs, and take them out of use or bring them back");
  gpu.require_subcommand(1);
  CLI::App& list = grammar.add_client_command(gpu, "list", "Show each GPU and MIG instance, and why any is withdrawn",
                                              [&](Client& client) { return run_gpu_list(client, options.node); });
  add_text(list, "node", options.node, "Default: all");
  CLI::App& withdraw = grammar.add_client_command(
      gpu, "withdraw", "Take a GPU out of use, and run what is on it elsewhere",
      [&](Client& client) { return run_gpu_withdraw(client, options.node, options.gpu, options.cause); });
  add_text(withdraw, "--cause", options.cause, "Why, for drover gpu list");
  CLI::App& restore =
      grammar.add_client_command(gpu, "restore", "Hand out a withdrawn GPU again, or forget one that has gone",
                                 [&](Client& client) { return run_gpu_restore(client, options.node, options.gpu); });
  for (CLI::App* command : {&withdraw, &restore}) {
    add_text(*command, "node", options.node, "Its node")->required();
    add_text(*command, "gpu", options.gpu, "Its index, its UUID or the start of that")->required();
  }
}

void add_gpu_flags(CLI::App& command, RunFlags& flags) {
  add_repeated(command, "--gpu-model", flags.gpu_models, "A model that will do, such as A100, or several with commas")
      ->type_name("MODEL");
  add_text(command, "--gpu-memory", flags.gpu_memory, "The least memory of each GPU, or of the share, such as 40g")
      ->type_name("SIZE");
}

CLI::Option* add_simulated_gpus(CLI::App& command, Strings& kinds) {
  const auto check = [](const std::string& word) {
    const Result<SimulatedGpus> parsed = SimulatedGpus::parse(word);
    return parsed ? std::string() : parsed.error().message;
  };
  return add_repeated(command, "--simulate-gpus", kinds,
                      "COUNT[:MODEL[:MEMORY]] for each of those. If it is repeated, the nodes take the values in turn")
      ->check(check);
}

}  // namespace drover
