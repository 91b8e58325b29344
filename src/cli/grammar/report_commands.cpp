#include "cli/grammar/report_commands.hpp"

#include "cli/workloads/reports.hpp"

namespace drover {
namespace {

/// These commands cover all namespaces anyway, but `-A` is what users of `get` will type.
void add_namespace_scope(CLI::App& command) {
  CLI::Option* one = command.get_option("--namespace")->description("Only this namespace");
  command.add_flag("-A,--all-namespaces")->description("All that you may see, which is the default")->excludes(one);
}

void add_queue_command(Grammar& grammar) {
  auto& options = grammar.keep<QueueOptions>();
  CLI::App& command = grammar.add_client_command(grammar.app, "queue",
                                                 "Show the Jobs that wait, why and until when, and those that run",
                                                 [&options](Client& client) { return run_queue(client, options); });
  add_namespace_scope(command);
  CLI::Option* user = add_text(command, "-u,--user", options.user, "Only this user's Jobs");
  command.add_flag("--me", options.only_own, "Only your own")->excludes(user);
  command.add_option("--state", options.state, "Only those in this state")
      ->transform(CLI::IsMember({"queued", "running", "held"}, CLI::ignore_case));
  add_count(command, "--page", options.page, 1'000'000'000, "Which page. Default: 1");
  add_count(command, "--limit", options.limit, 1'000, "Jobs on a page. Default: 100");
  command.add_option("-o,--output", options.output, "wide adds the priority, and the reason in words")
      ->check(CLI::IsMember({"wide", "json"}));
}

void add_usage_command(Grammar& grammar) {
  auto& options = grammar.keep<UsageOptions>();
  CLI::App& command =
      grammar.add_client_command(grammar.app, "usage", "Show the GPU, CPU and memory hours of namespaces or users",
                                 [&options](Client& client) { return run_usage(client, options); });
  add_namespace_scope(command);
  add_text(command, "--since", options.since, "An age such as 7d, a date in UTC, or a time in RFC 3339. Default: 30d");
  add_text(command, "--until", options.until, "The same for the period's end. Default: now");
  command.add_option("--by", options.by, "Default: namespace")->check(CLI::IsMember({"namespace", "user"}));
  CLI::Option* output =
      command.add_option("-o,--output", options.output, "Default: a table")->check(CLI::IsMember({"csv", "json"}));
  command.add_flag_callback("--csv", [&options] { options.output = "csv"; }, "The same as -o csv")->excludes(output);
}

}  // namespace

void add_report_commands(Grammar& grammar) {
  add_queue_command(grammar);
  add_usage_command(grammar);
}

}  // namespace drover
