#pragma once

#include <CLI/CLI.hpp>

#include "cli/apply/apply.hpp"
#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace drover {

/// The CLI11 parser, with the helpers and storage that the definitions of all commands share.
class Grammar {
 public:
  /// Adds a subcommand. `action` runs after the whole command line has been parsed.
  CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                        std::function<Exit()> action);
  CLI::App& add_client_command(CLI::App& parent, const std::string& name, const std::string& summary,
                               std::function<Exit(Client&)> action);
  void add_connection(CLI::App& command, const std::string& namespace_flags);

  /// Runs the action with a client for the server that the flags or the context name.
  Exit with_client(std::function<Exit(Client&)> action);

  /// Storage for a command's options that lives as long as the Grammar.
  template <class Options>
  Options& keep(Options options = {}) {
    return *std::static_pointer_cast<Options>(kept_.emplace_back(std::make_shared<Options>(std::move(options))));
  }

  CLI::App app{"Drover keeps the right number of containers running in the right places.", "drover"};
  std::function<Exit()> chosen;

 private:
  std::string host_;
  std::string namespace_;
  std::vector<std::shared_ptr<void>> kept_;
};

/// Adds the commands that run servers and nodes, give access, and move data.
void add_cluster_commands(Grammar& grammar);
/// `catalog`, `install`, and those that manage a Stack.
void add_catalog_commands(Grammar& grammar);
/// `completion` and `manual`.
void add_help_commands(Grammar& grammar);
/// `logs`, `port-forward` and `cp`.
void add_attach_commands(Grammar& grammar);
/// `rollout` and `top`.
void add_rollout_commands(Grammar& grammar);
/// `diff`, `restart` and `registry`. Add those of `rollout` first.
void add_release_commands(Grammar& grammar);
/// `--pull` and `--with-registry-auth`.
void add_image_flags(CLI::App& command, ImageOptions& options);
/// Adds `run`. Returns the storage for the image and its command, which CLI11 must not parse.
Strings& add_run_command(Grammar& grammar);

/// An empty word is most often a variable that a script forgot to set, and must not pass for a default.
std::string check_not_blank(const std::string& word);
CLI::Option* add_text(CLI::App& command, const std::string& flag, std::string& text, const std::string& summary);
/// Adds a flag that takes one value each time it is given, so that it never swallows the words after it.
CLI::Option* add_repeated(CLI::App& command, const std::string& flags, Strings& values, const std::string& summary);
CLI::Option* add_duration(CLI::App& command, const std::string& flag, Duration& duration, const std::string& summary);
/// Adds `--dry-run`, which also accepts kubectl's `client` and `server`. The check always runs on the server.
CLI::Option* add_dry_run(CLI::App& command, bool& dry_run, const std::string& summary);
/// Adds `-f` and the flags that say how to read the files. Returns the `-f` option.
CLI::Option* add_files(CLI::App& command, FileOptions& options);
void add_wait(CLI::App& command, WaitOptions& wait, const std::string& summary);

/// Adds a flag for a decimal number. CLI11's own parser would read an empty word as 0, and 010 as 8.
template <class Number>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Number& count, std::int64_t most,
                       const std::string& summary) {
  const auto set = [flag, &count, most](const std::string& word) {
    const std::int64_t number = parse_integer(word).value_or(-1);
    if (number < 0 || number > most)
      throw CLI::ValidationError(flag, fmt::format("{} is not a whole number from 0 to {}", quote(word), most));
    count = number;
  };
  return command.add_option_function<std::string>(flag, set, summary)->type_name("N");
}

}  // namespace drover
