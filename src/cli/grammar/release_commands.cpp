// The commands for releasing: `diff`, `restart` and `registry`.

#include "cli/apply/awaiting.hpp"
#include "cli/client/targets.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/objects/registry_logins.hpp"
#include "model/stack.hpp"

namespace drover {
namespace {

/// The exit code of `diff` for any error, since 1 says that something differs.
constexpr int diff_has_failed = 2;

Exit run_restart(Client& client, Strings words, WaitOptions wait) {
  std::vector<Target> targets;
  for (const std::string& word : words) {
    CO_TRY_LET(target, word.starts_with("stack/") ? stack_called(client, word) : workload_called(client, word));
    targets.push_back(std::move(target));
  }
  // A misspelt name must not leave those before it restarted.
  for (const Target& target : targets)
    CO_TRY(co_await client.send("POST", qualified(target.path(), "restart"), {}, {{"dryRun", "All"}}));
  std::vector<WaitTarget> awaited;
  for (const Target& target : targets) {
    CO_TRY_LET(reply, co_await client.send("POST", qualified(target.path(), "restart"), {}));
    for (const Peek workload : Peek(reply)["workloads"].items()) {
      awaited.push_back({{&Workload::info(), target.ns, workload["name"].text()}, workload["generation"].integer()});
      say(awaited.back().target.title() + " restarts");
    }
  }
  if (wait.wanted) co_return co_await wait_until_ready(client, std::move(awaited), wait.timeout);
  co_return exit_code::done;
}

Exit with_exit_codes_of_diff(Exit diff) {
  const Result<int> outcome = co_await diff;
  if (!outcome) print_error(outcome.error());
  co_return outcome.value_or(diff_has_failed);
}

void add_diff(Grammar& grammar) {
  auto& options = grammar.keep<ApplyOptions>();
  auto& images = grammar.keep<ImageOptions>();
  CLI::App& command = grammar.add_command(grammar.app, "diff", "Show what apply would change", [&] {
    return with_exit_codes_of_diff(
        grammar.with_client([&](Client& client) { return run_diff(client, options, images); }));
  });
  grammar.add_connection(command, "-n,--namespace");
  add_files(command, options.input)->required();
  command.add_flag("--prune", options.prunes, "Show too what --prune would delete");
  command.add_flag("--strict", options.is_strict, "Take every warning for an error");
  add_image_flags(command, images);
  command.footer("It exits with 0 if nothing would change, 1 if something would, and 2 on an error.");
}

void add_restart(Grammar& grammar, CLI::App& parent) {
  auto& names = grammar.keep<Strings>();
  auto& wait = grammar.keep<WaitOptions>();
  CLI::App& command =
      grammar.add_client_command(parent, "restart", "Replace all replicas, by the workload's own strategy",
                                 [&](Client& client) { return run_restart(client, names, wait); });
  command.add_option("names", names, "Workloads, or stack/NAME for all of a Stack's")->required();
  add_wait(command, wait, "Follow the rollouts, as rollout status does");
}

void add_registry(Grammar& grammar) {
  CLI::App& registry =
      *grammar.app.add_subcommand("registry", "Manage a namespace's registry logins")->require_subcommand(1);
  auto& options = grammar.keep<RegistryLoginOptions>();
  CLI::App& login =
      grammar.add_client_command(registry, "login", "Give the namespace a login, which all its workloads pull with",
                                 [&](Client& client) { return run_registry_login(client, options); });
  add_text(login, "-u,--username", options.username, "The name to log in with")->required();
  login.add_flag("--password-stdin", options.reads_password, "Read the password from standard input, and do not ask");
  login.add_flag("--skip-check", options.skips_check, "Store it without having a node try it");
  CLI::App& logout =
      grammar.add_client_command(registry, "logout", "Delete the namespace's login",
                                 [&](Client& client) { return run_registry_logout(client, options.registry); });
  for (CLI::App* command : {&login, &logout})
    add_text(*command, "registry", options.registry, "Its host, with a port if it has one. Default: Docker Hub");
  grammar.add_client_command(registry, "list", "List the namespace's logins", run_registry_list);
}

}  // namespace

void add_image_flags(CLI::App& command, ImageOptions& options) {
  command
      .add_option("--pull", options.pull,
                  "When to ask registries what the tags mean. Default: for all but images built or loaded on a node")
      ->check(CLI::IsMember({"always", "missing", "never"}));
  command.add_flag("--with-registry-auth", options.sends_logins,
                   "Give the namespace your Docker logins for the registries of these images");
}

void add_release_commands(Grammar& grammar) {
  add_diff(grammar);
  add_restart(grammar, grammar.app);
  add_restart(grammar, *grammar.app.get_subcommand("rollout"));
  add_registry(grammar);
}

}  // namespace drover
