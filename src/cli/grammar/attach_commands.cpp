#include "cli/debug/copy.hpp"
#include "cli/debug/logs.hpp"
#include "cli/debug/port_forward.hpp"
#include "cli/grammar/grammar.hpp"
#include "model/index_set.hpp"

namespace drover {
namespace {

void add_logs_command(Grammar& grammar) {
  auto& options = grammar.keep<LogsOptions>();
  CLI::App& command = grammar.add_client_command(grammar.app, "logs", "Print what containers have written",
                                                 [&options](Client& client) { return run_logs(client, options); });
  command.add_option("name", options.target, "A replica, a workload, a job or stack/NAME, also one that was deleted")
      ->required();
  CLI::Option* one = command.add_option("-c,--container", options.container,
                                        "Default: the first, or in a Stack all but the init containers");
  command.add_flag("--all-containers", options.all_containers, "Every container, init containers too")->excludes(one);
  CLI::Option* follows =
      command.add_flag("-f,--follow", options.follow, "Go on printing, through restarts and deploys");
  add_text(command, "--since", options.since, "From this long ago (10m) or from this time, removed replicas included")
      ->type_name("TIME");
  command.add_flag("-p,--previous", options.previous, "What ran before the last restart, deploy or rollback")
      ->excludes(follows);
  add_count(command, "--index", options.index, highest_array_index, "Every run of this index or rank of a Job");
  add_count(command, "--tail", options.tail, 1'000'000'000, "Only this many of the last lines of each container");
  command.add_flag("--timestamps", options.timestamps, "Put the time before each line");
}

void add_port_forward_command(Grammar& grammar) {
  auto& options = grammar.keep<PortForwardOptions>();
  CLI::App& command =
      grammar.add_client_command(grammar.app, "port-forward", "Reach a replica's TCP ports from this machine",
                                 [&options](Client& client) { return run_port_forward(client, options); });
  command.add_option("name", options.target, "A workload, a replica, a job or service/NAME")->required();
  command.add_option("ports", options.ports, "PORT, LOCAL:PORT, or :PORT for any free local port")->required();
  add_repeated(command, "--address", options.addresses, "An IP address to listen on. Default: localhost")
      ->delimiter(',');
}

void add_copy_command(Grammar& grammar) {
  auto& options = grammar.keep<CopyOptions>();
  CLI::App& command = grammar.add_client_command(grammar.app, "cp", "Copy a file or a folder to or from a container",
                                                 [&options](Client& client) { return run_copy(client, options); });
  command.add_option("source", options.source, "A local path, or NAME:PATH in a workload, a replica or a job")
      ->required()
      ->check(check_not_blank);
  command.add_option("destination", options.destination, "The other of the two")->required()->check(check_not_blank);
  add_text(command, "-c,--container", options.container, "Default: the first");
}

}  // namespace

void add_attach_commands(Grammar& grammar) {
  add_logs_command(grammar);
  add_port_forward_command(grammar);
  add_copy_command(grammar);
}

}  // namespace drover
