#include "cli/command_line.hpp"

#include "base/version.hpp"
#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "cli/daemon/service.hpp"
#include "cli/grammar/completion.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/grammar/job_commands.hpp"
#include "cli/grammar/report_commands.hpp"
#include "cli/grammar/sign_in_commands.hpp"
#include "cli/grammar/sync_grammar.hpp"
#include "cli/grammar/user_commands.hpp"
#include "cli/output.hpp"
#include "formats/commands/scale_command.hpp"
#include "io/event_loop.hpp"
#include "model/workload.hpp"

namespace drover {
namespace {

/// The first word that is neither a flag of `command` nor a flag's value.
Strings::iterator first_operand(const CLI::App& command, Strings::iterator word, Strings::iterator end) {
  for (; word != end && word->starts_with('-') && *word != "--"; ++word) {
    const CLI::Option* flag = command.get_option_no_throw(*word);
    if (flag != nullptr && flag->get_items_expected_min() > 0 && word + 1 != end) ++word;
  }
  return word;
}

class CommandLine : Grammar {
 public:
  CommandLine() {
    app.set_version_flag("--version", fmt::format("drover {}", version()));
    app.footer("Exit codes: 0 done, 1 failed, 2 bad usage or input (nothing changed), 3 done in part.");
    app.require_subcommand(0, 1);
    add_connection(app, "-n,--namespace");
    add_text(app, "-f,--file", scale_.file, "A scale file, for scale");
    add_apply();
    add_convert();
    add_readers();
    add_delete();
    add_edits();
    add_scaling();
    add_attach_commands(*this);
    add_exec();
    run_words_ = &add_run_command(*this);
    add_job_commands(*this);
    add_rollout_commands(*this);
    add_release_commands(*this);
    add_report_commands(*this);
    add_catalog_commands(*this);
    add_sync_commands(*this);
    add_cluster_commands(*this);
    add_sign_in_commands(*this);
    add_user_commands(*this);
    add_version();
    add_help_commands(*this);
  }

  int run(int argc, char** argv) {
    Strings words(argv + 1, argv + argc);
    if (!words.empty() && words.front() == completer) return print_completions(app, std::span(words).subspan(1));
    if (const Result<> taken = take_own_words(words); !taken) return complain(taken.error());
    try {
      app.parse(Strings(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app.exit(error);
      return complain({Code::bad_request, explain(error)});
    }
    if (app.count("--file") > 0 && !app.got_subcommand("scale"))
      return complain({Code::bad_request, "-f goes after the command, unless that is scale"});
    if (!chosen) {
      fmt::print(stderr, "{}", app.help());
      return exit_code::bad_input;
    }
    EventLoop loop;
    const Result<int> outcome = loop.run(chosen());
    return outcome ? *outcome : complain(outcome.error());
  }

 private:
  /// Takes out the words that CLI11 would misread.
  Result<> take_own_words(Strings& words) {
    // Each flag before the command has a value.
    auto command = words.begin();
    while (command != words.end() && command->starts_with('-'))
      command +=
          (command->size() == 2 || (command->starts_with("--") && !cut(*command, '='))) && command + 1 != words.end()
              ? 2
              : 1;
    if (command == words.end()) return {};
    if (const auto dashes = std::find(command, words.end(), "--"); *command == "exec" && dashes != words.end()) {
      exec_.command.assign(dashes + 1, words.end());
      words.erase(dashes, words.end());
    } else if (is_among(*command, "server join")) {
      return expand_flag_files(words);
    } else if (*command == "run") {
      const auto image = first_operand(*app.get_subcommand("run"), command + 1, words.end());
      run_words_->assign(image + (image != words.end() && *image == "--" ? 1 : 0), words.end());
      words.erase(image, words.end());
    } else if (*command == "scale") {
      TRY_LET(read, read_scale_words({command + 1, words.end()}));
      scale_.items = std::move(read.items);
      words.erase(command + 1, words.end());
      words.insert(words.end(), read.rest.begin(), read.rest.end());
    }
    return {};
  }

  static int complain(const Error& error) {
    print_error(error);
    const bool is_input =
        error.code == Code::bad_request || error.code == Code::invalid || error.code == Code::too_large;
    return is_input ? exit_code::bad_input : exit_code::failed;
  }

  std::string explain(const CLI::ParseError& error) {
    const std::vector<CLI::App*> given = app.get_subcommands();
    if (!given.empty()) return fmt::format("{}; see drover {} --help", error.what(), given.front()->get_name());
    const Strings unknown = app.remaining();
    if (unknown.empty() || unknown.front().starts_with('-')) return fmt::format("{}; see drover --help", error.what());
    std::vector<std::string_view> names;
    for (const CLI::App* command : app.get_subcommands({})) names.emplace_back(command->get_name());
    return fmt::format("unknown command {}{}", quote(unknown.front()), suggestion(unknown.front(), names));
  }

  void add_apply() {
    CLI::App& command =
        add_client_command(app, "apply", "Make the cluster match some files, all at once or not at all",
                           [this](Client& client) { return run_apply(client, apply_, images_, data_); });
    add_files(command, apply_.input)->required();
    command.add_flag("--prune", apply_.prunes,
                     "Delete what the Stack has and the files no longer have, but never a volume's data");
    command.add_flag("--strict", apply_.is_strict, "Take every warning for an error");
    add_image_flags(command, images_);
    command.add_flag("--no-build", images_.skips_builds, "Keep the images that run, for services that have build:");
    const auto choose = [this](const std::string& word) {
      data_.on_conflict = word == "keep" ? OnConflict::keep : OnConflict::overwrite;
    };
    command
        .add_option_function<std::string>("--bind-conflicts", choose,
                                          "What becomes of a file in a Volume that a change in its bind would lose")
        ->check(CLI::IsMember({"keep", "overwrite"}));
    command.add_flag("--take-over", data_.takes_over,
                     "Replace the containers that docker compose has of this project, and keep its data");
    command.add_flag("--for-project", data_.is_for_project,
                     "Copy binds into Volumes, so that the namespace's project token can apply the file next");
    add_wait(command, apply_.wait, "Wait until the workloads are ready, and fail with the reason if they are stuck");
    add_dry_run(command, apply_.dry_run, "Print the plan and change nothing")->excludes("--wait");
  }

  void add_convert() {
    CLI::App& command = add_command(app, "convert", "Print files of any format as Drover's, or as Kubernetes manifests",
                                    [this] { return run_convert(apply_.input, name_, apply_.is_strict); });
    add_files(command, apply_.input)->required();
    command.add_option("--to", name_, "The format to print. Default: drover")
        ->check(CLI::IsMember({"drover", "kubernetes"}));
    command.add_flag("--strict", apply_.is_strict, "Take every warning for an error");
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
        add_client_command(app, "get", "List objects", [this](Client& client) { return run_get(client, get_); });
    CLI::App& describe = add_client_command(app, "describe", "Show objects in full, with their events",
                                            [this](Client& client) { return run_describe(client, get_); });
    for (CLI::App* command : {&get, &describe}) {
      command->add_option("what", get_.words, "KIND, KIND NAME... or KIND/NAME...")->required();
      command->add_option("-l,--selector", get_.selector, "Only those with these labels: app=web,tier!=db")
          ->check(check_not_blank);
      command->add_option("--field-selector", get_.field_selector, "Only those with these fields: spec.node=n1");
    }
    add_listing(get);
    get.add_flag("--show-labels", get_.show_labels, "Add a column of labels");

    CLI::App& events = add_client_command(app, "events", "List what has happened lately",
                                          [this](Client& client) { return run_events(client, get_); });
    events.add_option("--for", get_.words, "Only about this KIND/NAME")->expected(1);
    add_listing(events);

    add_client_command(app, "why", "Say why a workload or a replica is not ready",
                       [this](Client& client) { return run_why(client, name_); })
        .add_option("name", name_, "A workload, a job or a replica")
        ->required();
  }

  void add_delete() {
    CLI::App& command = add_client_command(app, "delete", "Delete objects and what they own",
                                           [this](Client& client) { return run_delete(client, remove_); });
    CLI::Option* what = command.add_option("what", remove_.words, "KIND NAME... or KIND/NAME...");
    CLI::Option* files = add_files(command, remove_.input)->excludes(what);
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
    CLI::App& label = add_client_command(app, "label", "Set or remove labels",
                                         [this](Client& client) { return run_label(client, words_); });
    label.add_option("what", words_, "KIND/NAME or KIND NAME, then KEY=VALUE to set and KEY- to remove")->required();
    label.add_flag("--overwrite")
        ->disable_flag_override()
        ->description("Taken as kubectl spells it; a label is always overwritten");

    CLI::App& patch = add_client_command(app, "patch", "Change some fields of an object", [this](Client& client) {
      return run_patch(client, words_, patch_, name_ == "json", apply_.dry_run);
    });
    patch.add_option("what", words_, "KIND/NAME or KIND NAME")->required();
    add_text(patch, "-p,--patch", patch_, R"(The change as JSON, such as {"spec":{"floor":1}})")->required();
    patch.add_option("--type", name_, "A merge patch, or a JSON patch. Default: merge")
        ->check(CLI::IsMember({"merge", "json"}));
    add_dry_run(patch, apply_.dry_run, "Check, and change nothing");

    CLI::App& create = *app.add_subcommand("create", "Create an object that needs no file")->require_subcommand(1);
    CLI::App& ns = add_client_command(create, "namespace", "Create a namespace", [this](Client& client) {
      return run_create_namespace(client, name_, apply_.dry_run);
    });
    ns.alias("ns")->add_option("name", name_, "Its name")->required();
    add_dry_run(ns, apply_.dry_run, "Check, and change nothing");

    CLI::App& secret = *app.add_subcommand("secret", "Work with Secrets")->require_subcommand(1);
    CLI::App& set = add_client_command(secret, "set", "Set values of a Secret, making it if need be",
                                       [this](Client& client) { return run_secret_set(client, name_, words_); });
    set.add_option("name", name_, "The Secret")->required();
    set.add_option("entries", words_, "KEY=VALUE, or KEY to read the value from standard input")->required();
  }

  void add_scaling() {
    CLI::App& scale = add_client_command(app, "scale", "Add or remove replicas by filter, or set a workload's number",
                                         [this](Client& client) { return run_scale(client, scale_); });
    // `read_scale_words` parses these four flags. CLI11 knows them only for the help text.
    scale.add_option("-f,--filter", "KEY==VALUE or KEY!=VALUE, on a label, name or image. All must hold")
        ->type_name("RULE");
    scale.add_option("-n,--number", "How many to add to each workload that matches, or below 0, to remove")
        ->type_name("N");
    scale.add_option("-e,--env", "A variable, a constraint: or affinity: rule, or a setting, for the new replicas")
        ->type_name("TEXT");
    scale.add_option("-l,--label", "KEY=VALUE, for the new replicas")->type_name("TEXT");
    add_text(scale, "--file", scale_.file, "A scale file, or - for standard input. Default: scale-file.yml");
    CLI::Option* queue = scale.add_flag("--queue", scale_.queue, "Leave what finds no room waiting for it");
    scale.add_option("workload", scale_.workload, "Its name, with --to or --remove");
    add_repeated(scale, "--remove", scale_.remove, "Stop this replica, and lower the count by one")->excludes(queue);
    add_count(scale, "--to", scale_.to, most_replicas, "Its number of replicas")->excludes(queue);
    scale.add_flag("--wait", scale_.wait.wanted, "Wait until they are ready");
    add_duration(scale, "--timeout", scale_.wait.timeout, "How long to wait, for each turn. Default: 5m");
    add_dry_run(scale, scale_.dry_run, "Print the plan and change nothing")->excludes("--wait");
    scale.footer(
        "Several items, with ';' between them, take turns: drover scale -f app==new -n 5 ';' -f app==old -n -5");

    CLI::App& extend = add_client_command(app, "extend", "Renew time slices",
                                          [this](Client& client) { return run_extend(client, name_, extension_); });
    extend.add_option("name", name_, "A workload, a replica, or batch/NAME")->required();
    add_duration(extend, "--by", extension_, "Add this much. Default: a whole slice from now")
        ->check(
            [](const std::string& word) { return parse_duration(word) == 0ms ? "it must be more than nothing" : ""; });
  }

  void add_version() {
    add_client_command(app, "version", "Print the versions of this program and of the server", [this](Client& client) {
      return run_version(client, is_about_client_);
    }).add_flag("--client", is_about_client_, "Only this program's");
  }

  void add_exec() {
    CLI::App& exec = add_client_command(app, "exec", "Run a command in a container",
                                        [this](Client& client) { return run_exec(client, exec_); });
    exec.add_option("name", exec_.target, "A replica, or a workload for one of its replicas")->required();
    exec.add_option("-c,--container", exec_.container, "Default: the first");
    exec.add_flag("-i,--stdin", exec_.input, "Pass standard input on");
    exec.add_flag("-t,--tty", exec_.tty, "Give the command a terminal");
    exec.footer("The command follows --, as in: drover exec -it web -- sh");
  }

  Strings* run_words_ = nullptr;
  std::string name_;
  Strings words_;
  std::string patch_;
  Duration extension_{};
  bool is_about_client_ = false;
  ApplyOptions apply_;
  ImageOptions images_;
  DataOptions data_;
  GetOptions get_;
  RemoveOptions remove_;
  ScaleOptions scale_;
  ExecOptions exec_;
};

}  // namespace

int run_command_line(int argc, char** argv) { return CommandLine().run(argc, argv); }

}  // namespace drover
