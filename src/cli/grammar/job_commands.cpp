#include "cli/grammar/job_commands.hpp"

#include "cli/workloads/job_actions.hpp"
#include "model/job.hpp"

namespace drover {
namespace {

/// An empty word is passed on, so that it is refused with advice, and not taken for a flag that was left out.
CLI::Option* add_optional_text(CLI::App& command, const std::string& flag, std::optional<std::string>& text,
                               const std::string& summary) {
  return command.add_option_function<std::string>(flag, [&text](const std::string& given) { text = given; }, summary);
}

void add_cancel_command(Grammar& grammar) {
  auto& options = grammar.keep<JobActionOptions>();
  CLI::App& command = grammar.add_client_command(grammar.app, "cancel", "End Jobs, and keep their records and logs",
                                                 [&options](Client& client) { return run_cancel(client, options); });
  CLI::Option* names = command.add_option("names", options.names, "The Jobs")->check(check_not_blank);
  add_text(command, "--index", options.indexes, "Only these indexes of an array, such as 7 or 50-99")
      ->type_name("INDEXES")
      ->needs(names);
  CLI::Option* user =
      add_text(command, "-u,--user", options.user, "All of this user's Jobs, in all namespaces unless -n names one")
          ->excludes(names);
  command.add_flag("--mine", options.is_for_own, "The same for your own")->excludes(names)->excludes(user);
  add_dry_run(command, options.dry_run, "Say what would be cancelled, and change nothing");
}

void add_retry_command(Grammar& grammar) {
  auto& options = grammar.keep<JobActionOptions>();
  CLI::App& command =
      grammar.add_client_command(grammar.app, "retry", "Run again what has failed or was cancelled in a Job",
                                 [&options](Client& client) { return run_retry(client, options); });
  command.add_option("names", options.names, "The Jobs")->required()->check(check_not_blank);
  add_text(command, "--index", options.indexes, "Only these indexes of an array, such as 3,17")->type_name("INDEXES");
  add_dry_run(command, options.dry_run, "Say what would run again, and change nothing");
}

}  // namespace

void add_job_commands(Grammar& grammar) {
  add_cancel_command(grammar);
  add_retry_command(grammar);
}

void add_batch_flags(CLI::App& command, RunFlags& flags) {
  add_optional_text(command, "--time", flags.batch.time, "The limit for each run, such as 90m, 1:30:00 or 2-00:00:00")
      ->type_name("TIME");
  CLI::Option* array =
      add_optional_text(command, "--array", flags.batch.array, "Indexes that run and fail apart, such as 0-99%8")
          ->type_name("INDEXES");
  add_count(command, "--nodes", flags.counts["nodes"], most_gang_nodes,
            "Run on this many nodes as one gang, with torchrun's variables set")
      ->excludes(array);
  add_optional_text(command, "--signal", flags.batch.signal,
                    "The signal to checkpoint on, and how long before the kill it comes, such as USR1@90s")
      ->type_name("SIGNAL@TIME");
  command.add_flag("--wait-for-nodes", flags.batch.waits_for_nodes,
                   "Queue it though no present node could run it, for nodes that are yet to join");
}

}  // namespace drover
