#include "cli/command_line.hpp"

#include <CLI/CLI.hpp>

#include "base/version.hpp"
#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "io/event_loop.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

/// An empty word is most often a variable that a script forgot to set, and must not pass for a default.
std::string check_not_blank(const std::string& word) { return trim(word).empty() ? "it must not be blank" : ""; }

/// In decimal. CLI11 would read nothing as 0, and 010 as 8.
template <class Number>
CLI::Option* add_count(CLI::App& command, const std::string& flag, Number& count, std::int64_t most,
                       const std::string& summary) {
  const auto set = [flag, &count, most](const std::string& word) {
    const std::optional<std::int64_t> number = parse_integer(word);
    if (!number || *number < 0 || *number > most)
      throw CLI::ValidationError(flag, fmt::format("{} is not a whole number from 0 to {}", quote(word), most));
    count = number.value_or(0);
  };
  return command.add_option_function<std::string>(flag, set, summary)->type_name("N");
}

/// It takes kubectl's values too. The check is always the server's.
CLI::Option* add_dry_run(CLI::App& command, bool& dry_run, const std::string& summary) {
  const auto accept = [](const std::string& word) { return word == "client" || word == "server" ? "true" : word; };
  return command.add_flag("--dry-run", dry_run, summary)->transform(accept);
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", fmt::format("drover {}", version()));
    app_.footer("Exit codes: 0 done, 1 failed, 2 bad usage or input (nothing changed), 3 done in part.");
    app_.require_subcommand(0, 1);
    add_connection(app_, "-n,--namespace");
    add_server();
    add_apply();
    add_readers();
    add_delete();
    add_edits();
    add_attachments();
  }

  int run(int argc, char** argv) {
    // CLI11 reads a word such as [a,b] as a list, so it must never see the command that exec is to run.
    const Strings words(argv + 1, argv + argc);
    auto dashes = std::ranges::find(words, "--");
    if (std::find(words.begin(), dashes, "exec") == dashes) dashes = words.end();
    if (dashes != words.end()) exec_.command.assign(dashes + 1, words.end());
    try {
      app_.parse(static_cast<int>(dashes - words.begin()) + 1, argv);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      return complain({Code::bad_request, explain(error)});
    }
    if (!chosen_) {
      fmt::print(stderr, "{}", app_.help());
      return exit_code::bad_input;
    }
    EventLoop loop;
    const Result<int> outcome = loop.run(chosen_());
    return outcome ? *outcome : complain(outcome.error());
  }

 private:
  static int complain(const Error& error) {
    print_error(error);
    const bool is_input =
        error.code == Code::bad_request || error.code == Code::invalid || error.code == Code::too_large;
    return is_input ? exit_code::bad_input : exit_code::failed;
  }

  std::string explain(const CLI::ParseError& error) {
    const std::vector<CLI::App*> given = app_.get_subcommands();
    if (!given.empty()) return fmt::format("{}; see drover {} --help", error.what(), given.front()->get_name());
    const Strings unknown = app_.remaining();
    if (unknown.empty() || unknown.front().starts_with('-')) return fmt::format("{}; see drover --help", error.what());
    std::vector<std::string_view> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("unknown command {}{}", quote(unknown.front()), suggestion(unknown.front(), names));
  }

  void add_connection(CLI::App& command, const std::string& namespace_flags) {
    command.add_option("-H,--host", host_, "The server, as unix://PATH. Default: $DROVER_HOST, or the local one")
        ->check(check_not_blank);
    command.add_option(namespace_flags, namespace_, "The namespace. Default: default")->check(check_not_blank);
  }

  Exit with_client(std::function<Exit(Client&)> action) {
    CO_TRY_LET(client, Client::locate(host_, namespace_));
    co_return co_await action(*client);
  }

  CLI::App& add_client_command(CLI::App& parent, const std::string& name, const std::string& summary,
                               std::function<Exit(Client&)> action) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    // In `scale`, -n is kept for a number.
    add_connection(command, name == "scale" ? "--namespace" : "-n,--namespace");
    command.callback([this, action = std::move(action)] { chosen_ = [this, action] { return with_client(action); }; });
    return command;
  }

  /// One value for each time that the flag is given, so that it never swallows the words after it.
  static CLI::Option* add_repeated(CLI::App& command, const std::string& flags, Strings& values,
                                   const std::string& summary) {
    return command.add_option(flags, values, summary)->allow_extra_args(false);
  }

  static void add_wait(CLI::App& command, WaitOptions& wait, const std::string& summary) {
    command.add_flag("--wait", wait.wanted, summary);
    const auto set_timeout = [&wait](const std::string& text) {
      const Result<Duration> parsed = parse_duration(text);
      if (!parsed) throw CLI::ValidationError("--timeout", parsed.error().message);
      wait.timeout = *parsed;
    };
    CLI::Option* timeout =
        command.add_option_function<std::string>("--timeout", set_timeout, "How long to wait. Default: 5m");
    if (!wait.wanted) timeout->needs("--wait");
  }

  void add_server() {
    CLI::App& command = *app_.add_subcommand("server", "Run a server, with an agent for the local Docker Engine");
    command
        .add_option("--data", server_.data,
                    "Where state and sockets are kept. Default: /var/lib/drover for root, else ~/.local/share/drover")
        ->check(check_not_blank);
    CLI::Option* no_node = command.add_flag("--no-node", server_.no_node, "Run no containers on this host");
    add_count(command, "--simulate", server_.simulate, 50'000, "Add this many simulated nodes, which run nothing");
    command.add_option("--name", server_.name, "This node's name. Default: the host's")->excludes(no_node);
    command
        .add_option("--docker", server_.docker,
                    "The engine, as unix://PATH. Default: $DOCKER_HOST, or the usual socket")
        ->check(check_not_blank)
        ->excludes(no_node);
    add_repeated(command, "--label", server_.labels, "KEY=VALUE, a label for this node")->excludes(no_node);
    add_repeated(command, "--capacity", server_.capacity, "cpu=N, memory=N or replicas=N, in place of what is found")
        ->excludes(no_node);
    add_repeated(command, "--reserve", server_.reserve, "cpu=N or memory=N, not to be handed out")->excludes(no_node);
    command.callback([this] { chosen_ = [this] { return run_server(server_); }; });
  }

  void add_apply() {
    CLI::App& command =
        add_client_command(app_, "apply", "Make the cluster match some files, all at once or not at all",
                           [this](Client& client) { return run_apply(client, apply_); });
    add_repeated(command, "-f,--filename", apply_.files, "A file, a folder, or - for standard input")->required();
    add_wait(command, apply_.wait, "Wait until the workloads are ready, and fail with the reason if they are stuck");
    add_dry_run(command, apply_.dry_run, "Print the plan and change nothing")->excludes("--wait");
  }

  void add_listing(CLI::App& command) {
    command.add_option("-o,--output", get_.output, "The form of the output")
        ->check(CLI::IsMember({"json", "yaml", "wide", "name"}));
    command.add_flag("-A,--all-namespaces", get_.all_namespaces, "In every namespace");
    command.add_flag("-w,--watch", get_.watch, "Go on printing changes");
    command.add_flag("--no-headers", get_.no_headers, "Leave out the names of the columns");
  }

  void add_readers() {
    CLI::App& get =
        add_client_command(app_, "get", "List objects", [this](Client& client) { return run_get(client, get_); });
    CLI::App& describe = add_client_command(app_, "describe", "Show objects in full, with their events",
                                            [this](Client& client) { return run_describe(client, get_); });
    for (CLI::App* command : {&get, &describe}) {
      command->add_option("what", get_.words, "KIND, KIND NAME... or KIND/NAME...")->required();
      command->add_option("-l,--selector", get_.selector, "Only those with these labels: app=web,tier!=db")
          ->check(check_not_blank);
      command->add_option("--field-selector", get_.field_selector, "Only those with these fields: spec.node=n1");
    }
    add_listing(get);
    get.add_flag("--show-labels", get_.show_labels, "Add a column of labels");

    CLI::App& events = add_client_command(app_, "events", "List what has happened lately",
                                          [this](Client& client) { return run_events(client, get_); });
    events.add_option("--for", get_.words, "Only about this KIND/NAME")->expected(1);
    add_listing(events);

    add_client_command(app_, "why", "Say why a workload or a replica is not ready",
                       [this](Client& client) { return run_why(client, name_); })
        .add_option("name", name_, "A workload or a replica")
        ->required();
  }

  void add_delete() {
    CLI::App& command = add_client_command(app_, "delete", "Delete objects and what they own",
                                           [this](Client& client) { return run_delete(client, remove_); });
    CLI::Option* what = command.add_option("what", remove_.words, "KIND NAME... or KIND/NAME...");
    CLI::Option* files =
        add_repeated(command, "-f,--filename", remove_.files, "Those in this file or folder")->excludes(what);
    command.add_option("-l,--selector", remove_.selector, "Those of KIND with these labels")
        ->check(check_not_blank)
        ->excludes(files);
    command.add_flag("--all", remove_.all, "All of KIND in the namespace")->excludes(files);
    command.add_flag("--data", remove_.data, "Destroy a volume's data too")->excludes(files);
    command.add_option("--cascade", remove_.cascade, "orphan leaves what it owns running")
        ->check(CLI::IsMember({"background", "foreground", "orphan"}));
    command.add_flag("--force", remove_.force, "Do not wait for nodes to say that the containers have exited");
    command.add_flag("--ignore-not-found", remove_.ignore_not_found, "What is gone already is no error");
    add_dry_run(command, remove_.dry_run, "Check, and change nothing");
    add_wait(command, remove_.wait, "Wait until they have gone. This is the default; turn it off with --wait=false");
  }

  void add_edits() {
    CLI::App& label = add_client_command(app_, "label", "Set or remove labels",
                                         [this](Client& client) { return run_label(client, words_); });
    label.add_option("what", words_, "KIND/NAME or KIND NAME, then KEY=VALUE to set and KEY- to remove")->required();
    label.add_flag("--overwrite")
        ->disable_flag_override()
        ->description("Taken as kubectl spells it; a label is always overwritten");

    CLI::App& scale = add_client_command(app_, "scale", "Set a workload's number of replicas",
                                         [this](Client& client) { return run_scale(client, scale_); });
    scale.add_option("workload", scale_.workload, "Its name")->required();
    add_count(scale, "--to", scale_.to, most_replicas, "The number")->required();
    add_wait(scale, scale_.wait, "Wait until they are ready");
    add_dry_run(scale, scale_.dry_run, "Print the plan and change nothing")->excludes("--wait");

    CLI::App& secret = *app_.add_subcommand("secret", "Work with Secrets")->require_subcommand(1);
    CLI::App& set = add_client_command(secret, "set", "Set values of a Secret, making it if need be",
                                       [this](Client& client) { return run_secret_set(client, name_, words_); });
    set.add_option("name", name_, "The Secret")->required();
    set.add_option("entries", words_, "KEY=VALUE, or KEY to read the value from standard input")->required();
  }

  void add_attachments() {
    CLI::App& logs = add_client_command(app_, "logs", "Print what containers have written",
                                        [this](Client& client) { return run_logs(client, logs_); });
    logs.add_option("name", logs_.target, "A replica, or a workload for all of its replicas")->required();
    logs.add_option("-c,--container", logs_.container, "Default: the first");
    logs.add_flag("-f,--follow", logs_.follow, "Go on until the container exits");
    add_count(logs, "--tail", logs_.tail, 1'000'000'000, "Only this many of the last lines");
    logs.add_flag("--timestamps", logs_.timestamps, "Put the time before each line");

    CLI::App& exec = add_client_command(app_, "exec", "Run a command in a container",
                                        [this](Client& client) { return run_exec(client, exec_); });
    exec.add_option("name", exec_.target, "A replica, or a workload for one of its replicas")->required();
    exec.add_option("-c,--container", exec_.container, "Default: the first");
    exec.add_flag("-i,--stdin", exec_.input, "Pass standard input on");
    exec.add_flag("-t,--tty", exec_.tty, "Give the command a terminal");
    exec.footer("The command follows --, as in: drover exec -it web -- sh");
  }

  CLI::App app_{"Drover keeps the right number of containers running in the right places.", "drover"};
  std::function<Exit()> chosen_;
  std::string host_;
  std::string namespace_;
  std::string name_;
  Strings words_;
  ServerOptions server_;
  ApplyOptions apply_;
  GetOptions get_;
  RemoveOptions remove_;
  ScaleOptions scale_;
  LogsOptions logs_;
  ExecOptions exec_;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace drover
