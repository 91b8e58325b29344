#include "cli/grammar/user_commands.hpp"

#include "cli/admin/users.hpp"
#include "model/run_as.hpp"

namespace drover {
namespace {

/// Here `--namespace` is about the user, and may be given several times, so it is not the connection's.
CLI::App& add_user_command(Grammar& grammar, CLI::App& family, const std::string& name, const std::string& summary,
                           UserOptions& options, Exit (*run)(Client&, UserOptions)) {
  CLI::App& command = grammar.add_client_command(family, name, summary,
                                                 [&options, run](Client& client) { return run(client, options); });
  command.remove_option(command.get_option("--namespace"));
  add_text(command, "name", options.name, "The user's name")->required();
  return command;
}

}  // namespace

void add_user_commands(Grammar& grammar) {
  constexpr const char* ttl_summary = "How long the token works, or never. Default: 90d";
  CLI::App& user = *grammar.app.add_subcommand("user", "Add and remove the people who use the cluster");
  user.require_subcommand(1);
  auto& options = grammar.keep<UserOptions>();

  CLI::App& add = add_user_command(grammar, user, "add", "Make a user, or give one more rights, and print a token",
                                   options, run_user_add);
  add_repeated(add, "-n,--namespace", options.namespaces, "Where the user works. It is made if it does not exist");
  add.add_flag("--lead", options.is_lead, "The user may change and enter everyone's Jobs in those namespaces");
  add_count(add, "--uid", options.uid, highest_id, "The uid of all containers that the user makes");
  add_count(add, "--gid", options.gid, highest_id, "Their gid. Default: the number of --uid");
  add_text(add, "--ttl", options.ttl, ttl_summary);

  grammar.add_client_command(user, "list", "List the users",
                             [](Client& client) { return run_get(client, {{"users"}}); });

  CLI::App& token = add_user_command(grammar, user, "token", "Print a new token for a user, and revoke the others",
                                     options, run_user_token);
  token.add_flag("--keep", options.keeps_tokens, "Do not revoke the others");
  add_text(token, "--ttl", options.ttl, ttl_summary);

  CLI::App& remove =
      add_user_command(grammar, user, "remove", "Remove a user, and end their tokens", options, run_user_remove);
  CLI::Option* only_from =
      add_repeated(remove, "-n,--namespace", options.namespaces, "Only take the user out of this namespace");
  remove.add_flag("--lead", options.is_lead, "Only end the user's lead of that namespace")->needs(only_from);

  auto& format = grammar.keep<std::string>();
  grammar
      .add_client_command(grammar.app, "whoami", "Show who you are to the cluster, and where you may work",
                          [&format](Client& client) { return run_whoami(client, format); })
      .add_option("-o,--output", format, "In place of lines for people")
      ->check(CLI::IsMember({"json", "yaml"}));
}

}  // namespace drover
