// The layout of `drover --help`, and the commands `completion` and `manual`, which are generated from the grammar.

#include "base/version.hpp"
#include "cli/grammar/completion.hpp"

namespace drover {
namespace {

const NameMap<std::string_view>& completion_scripts() {
  static const NameMap<std::string_view> scripts{{"bash", R"sh(_drover() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _drover drover
)sh"},
                                                 {"zsh", R"sh(#compdef drover
_drover() {
  local -a found
  found=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -- $found; else _files; fi
}
if [[ $funcstack[1] == _drover ]]; then _drover; else compdef _drover drover; fi
)sh"},
                                                 {"fish", R"sh(function __drover_candidates
    set -l current (commandline -ct)
    set -l words (commandline -opc)
    $words[1] __complete $words[2..] "$current" 2>/dev/null
end
complete -c drover -n '__drover_candidates | string length -q' -f -a '(__drover_candidates)'
)sh"}};
  return scripts;
}

/// Lists the top-level commands under the task that they serve. A new command must be added to `groups`.
class GroupedHelp final : public CLI::Formatter {
 public:
  std::string make_subcommands(const CLI::App* app, CLI::AppFormatMode /*mode*/) const override {
    std::string text;
    for (const auto& [task, commands] : groups) {
      text += fmt::format("\n{}:\n", task);
      for (const std::string_view name : split(commands, ' '))
        text += fmt::format("  {:<14}{}\n", name, app->get_subcommand(std::string(name))->get_description());
    }
    return text;
  }

 private:
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 8> groups{{
      {"Deploy", "apply sync diff rollout restart scale extend run cancel retry delete convert"},
      {"Inspect and debug", "get describe why events logs top queue usage exec attach cp port-forward console"},
      {"Edit objects and data", "create label patch secret registry image volume"},
      {"Install from a catalog", "catalog install reconfigure upgrade uninstall"},
      {"Pause a Stack", "stop start"},
      {"Run a cluster", "server join node cluster gpu rebalance doctor backup restore notify"},
      {"Connect and give access", "login logout whoami context user token audit config"},
      {"About this program", "version completion manual"},
  }};
};

struct Topic {
  std::string usage;
  std::string summary;
  std::vector<std::pair<std::string, std::string>> flags;
};

std::string term_for(const CLI::Option& flag) {
  const Strings choices = choices_of(flag);
  if (flag.get_positional()) return choices.empty() ? flag.get_name() : join(choices, "|");
  const std::string value = !choices.empty() ? join(choices, "|") : "VALUE";
  return join(spellings_of(flag), ", ") + (flag.get_items_expected_min() > 0 ? " " + value : "");
}

void collect_topics(const CLI::App& command, const std::string& path, std::vector<Topic>& topics) {
  const std::vector<const CLI::App*> inner = command.get_subcommands({});
  for (const CLI::App* one : inner) collect_topics(*one, fmt::format("{} {}", path, one->get_name()), topics);
  if (!inner.empty()) return;
  // A command inherits its parent's footer, which is the exit codes that the reference gives once.
  const std::string footer = command.get_footer() == command.get_parent()->get_footer() ? "" : command.get_footer();
  Topic& topic =
      topics.emplace_back(Topic{path, std::string(trim(fmt::format("{}. {}", command.get_description(), footer)))});
  for (const CLI::Option* flag : command.get_options()) {
    // A --namespace that may be repeated is the command's own, and not the connection's.
    if (!is_among(flag->get_name(), "--help --host --namespace") || flag->get_items_expected_max() > 1)
      topic.flags.emplace_back(term_for(*flag), flag->get_description());
  }
}

std::string escaped(std::string_view text, const std::map<char, std::string_view>& escapes) {
  std::string out;
  for (const char& letter : text) out += escapes.contains(letter) ? escapes.at(letter) : std::string_view(&letter, 1);
  return out;
}

constexpr std::string_view about_connections =
    "Commands that talk to a server also take -H, for unix://PATH, HOST:PORT or a context, and --namespace. Its short "
    "form is -n, except in scale.";

std::string as_markdown(const CLI::App& app, const std::vector<Topic>& topics) {
  const auto plain = [](std::string_view text) {
    return escaped(text, {{'|', "\\|"}, {'$', "\\$"}, {'<', "\\<"}, {'*', "\\*"}});
  };
  std::string page =
      fmt::format("# Commands and flags\n\n`./dev docs` writes this page from the program's own grammar.\n\n{}\n\n{}\n",
                  about_connections, app.get_footer());
  for (const Topic& topic : topics) {
    page += fmt::format("\n## {}\n\n{}\n", topic.usage, plain(topic.summary));
    if (!topic.flags.empty()) page += "\n| Argument | Meaning |\n| --- | --- |\n";
    for (const auto& [term, meaning] : topic.flags)
      page += fmt::format("| `{}` | {} |\n", escaped(term, {{'|', "\\|"}}), plain(meaning));
  }
  return page;
}

std::string as_roff(const CLI::App& app, const std::vector<Topic>& topics) {
  const auto line = [](std::string_view text) {
    return "\\&" + escaped(text, {{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}});
  };
  std::string page = fmt::format(
      ".TH DROVER 1 \"\" \"drover {}\"\n.ad l\n.SH NAME\ndrover \\- container orchestrator\n.SH SYNOPSIS\n.B drover\n"
      "COMMAND [ARGUMENT]...\n.SH DESCRIPTION\n{}\n.SH COMMANDS\n{}\n",
      version(), line(app.get_description()), line(about_connections));
  for (const Topic& topic : topics) {
    page += fmt::format(".SS {}\n{}\n", topic.usage, line(topic.summary));
    for (const auto& [term, meaning] : topic.flags)
      page += fmt::format(".TP\n\\fB{}\\fR\n{}\n", line(term), line(meaning));
  }
  return page + fmt::format(
                    ".SH EXIT STATUS\n{}\n.SH FILES\n.TP\n/var/lib/drover\nThe state.\n.TP\n/etc/drover\nThe flags of "
                    "the services.\n.TP\n/usr/share/doc/drover\nThe manual and the examples.\n",
                    line(app.get_footer()));
}

Exit print_text(std::string text) {
  print(text);
  co_return exit_code::done;
}

}  // namespace

void add_help_commands(Grammar& grammar) {
  auto& choice = grammar.keep<std::string>();
  grammar
      .add_command(grammar.app, "completion", "Print the script with which a shell completes commands and flags",
                   [&] { return print_text(std::string(completion_scripts().at(choice))); })
      .add_option("shell", choice, "The shell")
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->required();
  grammar
      .add_command(
          grammar.app, "manual", "Print the reference of all commands",
          [&] {
            std::vector<Topic> topics;
            collect_topics(grammar.app, "drover", topics);
            return print_text(choice == "man" ? as_roff(grammar.app, topics) : as_markdown(grammar.app, topics));
          })
      .add_option("-o,--output", choice, "Default: markdown")
      ->check(CLI::IsMember({"markdown", "man"}));
  // A command copies its parent's formatter when it is added, so this comes after the last one.
  grammar.app.formatter(std::make_shared<GroupedHelp>());
}

}  // namespace drover
