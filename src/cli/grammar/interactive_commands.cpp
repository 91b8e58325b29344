#include "cli/grammar/interactive_commands.hpp"

#include "model/index_set.hpp"

namespace drover {
namespace {

void add_follow_flags(CLI::App& command, FollowOptions& options) {
  add_repeated(command, "--forward", options.forwards,
               "Bring a port of the Job to this machine's loopback: PORT, LOCAL:PORT, or :PORT for any free one")
      ->type_name("PORT");
  add_text(command, "--detach-keys", options.detach_keys, "The keys that leave its terminal. Default: ctrl-p,ctrl-q")
      ->type_name("KEYS");
}

}  // namespace

void add_interactive_flags(CLI::App& command, RunOptions& options) {
  add_text(command, "--upload", options.upload,
           "Send this folder, without what git ignores, as the working directory: /workspace, or that of -w")
      ->type_name("FOLDER");
  command.add_flag("-i,--interactive", options.input, "Pass standard input to it");
  command.add_flag("-t,--tty", options.tty, "Give it a terminal, which can be left and joined again");
  add_follow_flags(command, options.following);
  command.get_option("--detach")->excludes("--forward")->excludes("--detach-keys");
}

void add_attach_command(Grammar& grammar) {
  auto& options = grammar.keep<AttachOptions>();
  CLI::App& command =
      grammar.add_client_command(grammar.app, "attach", "Join a Job's terminal, or follow it to its end",
                                 [&options](Client& client) { return run_attach(client, options); });
  command.add_option("job", options.job, "Its name")->required();
  add_count(command, "--index", options.index, highest_array_index, "Only this index of an array, or rank of a gang");
  add_follow_flags(command, options.following);
}

}  // namespace drover
