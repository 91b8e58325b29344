#include "cli/catalog/catalog_commands.hpp"

#include "cli/grammar/grammar.hpp"

namespace drover {
namespace {

void add_catalog_add(Grammar& grammar, CLI::App& catalog) {
  auto& options = grammar.keep<CatalogOptions>();
  CLI::App& command =
      grammar.add_client_command(catalog, "add", "Add one for everyone, or with --namespace for that alone",
                                 [&options](Client& client) { return run_catalog_add(client, options); });
  command.add_option("name", options.name, "What installs will call it")->required();
  command
      .add_option("source", options.source,
                  "A git URL, the URL of an index, oci://REGISTRY/PATH, or a folder of the server")
      ->required();
  add_repeated(command, "--key", options.keys, "A minisign public key, or its file. Only what one has signed is taken");
  add_text(command, "--secret", options.secret, "A Secret with the login");
  add_text(command, "--ref", options.ref, "A git branch or tag");
  add_text(command, "--path", options.path, "The folder in the git repository");
  add_text(command, "--interval", options.interval,
           "Between refreshes. Default: 1m, or 5s for a path on the server and 5m for a registry")
      ->type_name("TIME");
  command.add_option("--type", options.type, "Default: what the source looks like")
      ->check(CLI::IsMember({"folder", "git", "http", "oci"}));
}

void add_catalog(Grammar& grammar) {
  CLI::App& catalog =
      *grammar.app.add_subcommand("catalog", "Add, search and publish catalogs of services")->require_subcommand(1);
  add_catalog_add(grammar, catalog);
  auto& words = grammar.keep<Strings>();
  auto& word = grammar.keep<std::string>();
  auto& output = grammar.keep<std::string>();
  const auto add_reader = [&](const std::string& name, const std::string& summary,
                              std::function<Exit(Client&)> action) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(catalog, name, summary, std::move(action));
    command.add_option("-o,--output", output, "For programs")->check(CLI::IsMember({"json", "yaml"}));
    return command;
  };
  add_reader("list", "List those that the namespace can install from", [&](Client& client) {
    return run_catalog_list(client, output);
  }).alias("ls");
  add_reader("search", "List the entries that have all the words", [&](Client& client) {
    return run_catalog_search(client, words, output);
  }).add_option("words", words, "Default: all entries");
  add_reader("show", "Show an entry's options and dependencies",
             [&](Client& client) { return run_catalog_show(client, word, output); })
      .add_option("entry", word, "CATALOG/ENTRY")
      ->required();
  grammar
      .add_client_command(catalog, "refresh", "Fetch them now",
                          [&](Client& client) { return run_catalog_refresh(client, words); })
      .add_option("names", words, "Default: all");
  grammar
      .add_client_command(catalog, "remove", "Remove them. What was installed stays",
                          [&](Client& client) { return run_catalog_remove(client, words); })
      .alias("rm")
      ->add_option("names", words, "The catalogs")
      ->required();

  auto& folder = grammar.keep<std::string>(".");
  auto& is_strict = grammar.keep<bool>();
  CLI::App& check = grammar.add_command(catalog, "check", "Try out a folder of entries. It needs no server",
                                        [&] { return run_catalog_check(folder, words, is_strict); });
  check.add_option("path", folder, "The folder, or one entry. Default: this one");
  add_repeated(check, "--key", words, "Check the signatures too, with this public key or its file");
  check.add_flag("--strict", is_strict, "Make warnings errors");
  auto& skips_pins = grammar.keep<bool>();
  CLI::App& publish = grammar.add_command(catalog, "publish",
                                          "Check a folder of entries, pin their images, and write and sign its index",
                                          [&] { return run_catalog_publish(folder, word, skips_pins); });
  publish.add_flag("--no-pin", skips_pins,
                   "Ask no registry. A signature then covers the images' names, and not their contents");
  publish.add_option("folder", folder, "Default: this one");
  add_text(publish, "--key", word,
           "The file of a minisign secret key. Its password is asked for, or read from standard input");
}

void add_auto_upgrade(CLI::App& command, InstallOptions& options) {
  AutoUpgrade& policy = options.auto_upgrade;
  CLI::Option* versions =
      add_text(command, "--auto-upgrade", policy.versions, "Follow the entry within these versions, such as 1.x")
          ->type_name("RANGE");
  CLI::Option* window =
      add_text(command, "--upgrade-window", policy.cron, "When such upgrades may begin. Default: at any time")
          ->type_name("CRON")
          ->needs(versions);
  add_duration(command, "--upgrade-window-for", policy.length, "How long the window stays open. Default: 1h")
      ->needs(window);
  add_text(command, "--upgrade-time-zone", policy.time_zone, "Of the window. Default: UTC")->needs(window);
  add_duration(command, "--upgrade-timeout", policy.timeout,
               "An upgrade that is not ready by then is taken back. Default: 10m")
      ->needs(versions);
  if (options.verb != "install")
    command.add_flag("--no-auto-upgrade", options.ends_auto_upgrade, "Stop following the entry")->excludes(versions);
}

CLI::App& add_installing(Grammar& grammar, const std::string& verb, const std::string& summary) {
  auto& options = grammar.keep<InstallOptions>({verb});
  CLI::App& command = grammar.add_client_command(grammar.app, verb, summary,
                                                 [&options](Client& client) { return run_install(client, options); });
  if (verb == "install") {
    command.add_option("entry", options.entry, "CATALOG/ENTRY, or an entry that only one catalog has")->required();
    add_text(command, "--name", options.name, "The Stack's. Default: the entry's");
  } else {
    command.add_option("stack", options.name, "Its name")->required();
    add_repeated(command, "--unset", options.unset, "An option that goes back to its default");
    add_repeated(command, "--without", options.without, "An optional dependency to remove");
  }
  add_repeated(command, "--set", options.settings, "OPTION=VALUE, or DEPENDENCY.OPTION=VALUE");
  add_repeated(command, "-f,--values", options.value_files, "A YAML file of answers. --set wins over it");
  add_repeated(command, "--with", options.with, "An optional dependency");
  command.add_option_function<std::string>(
      "--pull-secret", [&options](const std::string& name) { options.pull_secret = name; },
      "A Secret with a registry login for its images");
  add_auto_upgrade(command, options);
  command.add_flag("-y,--yes", options.never_asks, "Ask nothing, even on a terminal");
  CLI::Option* dry_run = add_dry_run(command, options.dry_run, "Show what would happen and change nothing");
  command.add_option("-o,--output", options.output, "Print its documents, passwords included")
      ->check(CLI::IsMember({"yaml", "json", "kubernetes"}))
      ->needs(dry_run);
  add_wait(command, options.wait, "Wait until all of it is ready");
  return command;
}

void add_stack_commands(Grammar& grammar) {
  auto& stack = grammar.keep<std::string>();
  auto& removal = grammar.keep<RemoveOptions>();
  auto& starting = grammar.keep<WaitOptions>();
  const auto add = [&](const std::string& name, const std::string& summary,
                       std::function<Exit(Client&)> action) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(grammar.app, name, summary, std::move(action));
    command.add_option("stack", stack, "Its name")->required();
    return command;
  };
  add_wait(add("stop", "Stop a Stack's replicas, and keep all else",
               [&](Client& client) { return run_stop(client, stack, removal.wait); }),
           removal.wait, "Wait until they have exited. This is the default");
  add_wait(add("start", "Start a stopped Stack", [&](Client& client) { return run_start(client, stack, starting); }),
           starting, "Wait until all of it is ready");
  CLI::App& uninstall =
      add("uninstall", "Delete a Stack, but for its data and the passwords to that",
          [&](Client& client) { return run_uninstall(client, stack, removal.data, removal.dry_run, removal.wait); });
  uninstall.add_flag("--data", removal.data, "Destroy those too");
  add_dry_run(uninstall, removal.dry_run, "Show what would happen and change nothing");
  add_wait(uninstall, removal.wait, "Wait until it has gone. This is the default");
}

}  // namespace

void add_catalog_commands(Grammar& grammar) {
  add_catalog(grammar);
  add_installing(grammar, "install", "Install a service from a catalog, as a Stack");
  add_installing(grammar, "reconfigure", "Change an installed Stack's answers");
  add_installing(grammar, "upgrade", "Show what its catalog's present entries would change in a Stack, then do that");
  add_stack_commands(grammar);
}

}  // namespace drover
