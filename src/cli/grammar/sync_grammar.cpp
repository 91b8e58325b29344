#include "cli/grammar/sync_grammar.hpp"

#include "cli/client/client.hpp"
#include "cli/output.hpp"
#include "cli/syncs/sync_commands.hpp"
#include "model/notifier.hpp"

namespace drover {
namespace {

void add_sync_add(Grammar& grammar, CLI::App& sync) {
  auto& options = grammar.keep<SyncOptions>();
  CLI::App& command =
      grammar.add_client_command(sync, "add", "Apply a repository as a Stack, now and after each commit",
                                 [&options](Client& client) { return run_sync_add(client, options); });
  command.add_option("name", options.name, "Of the Sync and of its Stack")->required();
  command
      .add_option("url", options.url, "https://HOST/PATH, USER@HOST:PATH, ssh://USER@HOST:PORT/PATH or file:///PATH")
      ->required();
  add_repeated(command, "--path", options.paths,
               "A file or a folder of the repository, as for apply -f. Default: its top");
  add_text(command, "--ref", options.ref, "A branch, a tag or a whole commit id");
  add_text(command, "--secret", options.secret, "A Secret with the login");
  add_text(command, "--interval", options.interval, "Between looks. Default: 1m")->type_name("TIME");
  command.add_flag("--webhook", options.wants_webhook, "Make a secret for a webhook, and print it");
  command.add_flag("--self-heal", options.heals_drift, "Undo drift, and do not just show it");
  add_repeated(command, "--set", options.settings, "NAME=VALUE, for a Statefile");
  add_repeated(command, "--profile", options.profiles, "A profile of a Compose project");
  add_text(command, "--variables-from", options.variables,
           "A Secret whose keys are the environment that the files are read in");
  command.add_flag("--force", options.forces, "Take over a Stack of this name even if that prunes some of it");
  add_wait(command, options.wait, "Wait until its workloads are ready");
}

Exit run_notify(Client& client, std::string name) {
  if (const FieldError objection = check_name(name))
    co_return fail(Code::bad_request, "the Notifier's name: {}", *objection);
  const Target target = client.target(Notifier::info(), std::move(name));
  CO_TRY(co_await client.call({"POST", target.path() + "/test"}));
  say(target.title() + " has sent a test message");
  co_return exit_code::done;
}

}  // namespace

void add_sync_commands(Grammar& grammar) {
  CLI::App& sync = *grammar.app.add_subcommand("sync", "Keep a Stack equal to a git repository")->require_subcommand(1);
  add_sync_add(grammar, sync);

  auto& output = grammar.keep<std::string>();
  grammar
      .add_client_command(sync, "list", "List them, with their failures and their drift",
                          [&](Client& client) { return run_sync_list(client, output); })
      .alias("ls")
      ->add_option("-o,--output", output, "For programs")
      ->check(CLI::IsMember({"json", "yaml"}));

  auto& name = grammar.keep<std::string>();
  auto& is_forced = grammar.keep<bool>();
  auto& wait = grammar.keep<WaitOptions>();
  const auto add_about_one = [&](CLI::App& parent, const std::string& verb, const std::string& summary,
                                 std::function<Exit(Client&)> action) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(parent, verb, summary, std::move(action));
    command.add_option("name", name, "Its name")->required();
    return command;
  };
  CLI::App& now = add_about_one(sync, "now", "Apply the repository now, which also undoes drift",
                                [&](Client& client) { return run_sync_now(client, name, is_forced, wait); });
  now.add_flag("--force", is_forced, "Even a commit that was rolled back");
  add_wait(now, wait, "Wait until its workloads are ready");
  add_about_one(sync, "pause", "Leave the Stack alone", [&](Client& client) { return run_sync_pause(client, name); });
  add_about_one(sync, "resume", "Follow the repository again", [&](Client& client) {
    return run_sync_resume(client, name, is_forced);
  }).add_flag("--take-over", is_forced, "With your rights from now on");
  add_about_one(sync, "remove", "Stop following it. The Stack stays", [&](Client& client) {
    return run_sync_remove(client, name);
  }).alias("rm");
  add_about_one(grammar.app, "notify", "Send a test message through a Notifier",
                [&](Client& client) { return run_notify(client, name); });
}

}  // namespace drover
