#include "cli/grammar/grammar.hpp"

namespace drover {

std::string check_not_blank(const std::string& word) { return trim(word).empty() ? "it must not be blank" : ""; }

CLI::Option* add_text(CLI::App& command, const std::string& flag, std::string& text, const std::string& summary) {
  return command.add_option(flag, text, summary)->check(check_not_blank);
}

CLI::Option* add_repeated(CLI::App& command, const std::string& flags, Strings& values, const std::string& summary) {
  return command.add_option(flags, values, summary)->allow_extra_args(false);
}

CLI::Option* add_duration(CLI::App& command, const std::string& flag, Duration& duration, const std::string& summary) {
  const auto set = [flag, &duration](const std::string& text) {
    const Result<Duration> parsed = parse_duration(text);
    if (!parsed) throw CLI::ValidationError(flag, parsed.error().message);
    duration = *parsed;
  };
  return command.add_option_function<std::string>(flag, set, summary)->type_name("TIME");
}

CLI::Option* add_dry_run(CLI::App& command, bool& dry_run, const std::string& summary) {
  const auto accept = [](const std::string& word) { return word == "client" || word == "server" ? "true" : word; };
  return command.add_flag("--dry-run", dry_run, summary)->transform(accept);
}

CLI::Option* add_files(CLI::App& command, FileOptions& options) {
  CLI::Option* files =
      add_repeated(command, "-f,--filename", options.files,
                   "A file, a folder, or - for standard input: Drover's, Compose, Kubernetes or Nanocl");
  add_text(command, "-p,--project-name,--stack", options.name,
           "The name of the Compose project, or of the Stack. Default: from the files")
      ->needs(files);
  add_repeated(command, "--profile", options.profiles, "A Compose profile to turn on")->needs(files);
  add_repeated(command, "--env-file", options.env_files, "Compose's variables, in place of .env")->needs(files);
  add_repeated(command, "--set", options.settings, "NAME=VALUE, for a Statefile's Args")->needs(files);
  return files;
}

void add_wait(CLI::App& command, WaitOptions& wait, const std::string& summary) {
  command.add_flag("--wait", wait.wanted, summary);
  CLI::Option* timeout = add_duration(command, "--timeout", wait.timeout, "How long to wait. Default: 5m");
  if (!wait.wanted) timeout->needs("--wait");
}

void Grammar::add_connection(CLI::App& command, const std::string& namespace_flags) {
  add_text(command, "-H,--host", host_,
           "unix://PATH, HOST:PORT or a context. Default: $DROVER_HOST, the current context, or the local server");
  add_text(command, namespace_flags, namespace_, "The namespace. Default: the token's, or default");
}

Exit Grammar::with_client(std::function<Exit(Client&)> action) {
  CO_TRY_LET(client, Client::locate(host_, namespace_));
  client->set_given_host(host_);
  co_await client->adopt_token_namespace();
  co_return co_await action(*client);
}

CLI::App& Grammar::add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                               std::function<Exit()> action) {
  return *parent.add_subcommand(name, summary)->callback([this, action = std::move(action)] { chosen = action; });
}

CLI::App& Grammar::add_client_command(CLI::App& parent, const std::string& name, const std::string& summary,
                                      std::function<Exit(Client&)> action) {
  CLI::App& command =
      add_command(parent, name, summary, [this, action = std::move(action)] { return with_client(action); });
  // In `scale`, -n is kept for a number.
  add_connection(command, name == "scale" ? "--namespace" : "-n,--namespace");
  return command;
}

}  // namespace drover
