#include "cli/grammar/gpu_commands.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/grammar/interactive_commands.hpp"
#include "cli/grammar/job_commands.hpp"

namespace drover {
namespace {

void add_job_flags(CLI::App& command, RunFlags& flags) {
  add_count(command, "--priority", flags.counts["priority"], 1000, "A lower number is served first. Default: 5");
  add_count(command, "--retries", flags.counts["retries"], most_replicas,
            "How many failures are run again. Default: 0");
  add_count(command, "--parallelism", flags.counts["parallelism"], most_replicas, "How many run at once. Default: 1");
  add_count(command, "--completions", flags.counts["completions"], most_replicas, "How many must succeed");
  command.add_flag("--all-or-nothing", flags.all_or_nothing, "Start none until all of them fit");
  add_text(command, "--deadline", flags.deadline, "Fail this long after it has started")->type_name("TIME");
  add_repeated(command, "--after", flags.after, "A Job that must succeed first");
  add_repeated(command, "--constraint", flags.constraints, "A rule on its node, such as zone==eu");
  add_repeated(command, "--pull-secret", flags.pull_secrets, "A Secret with a registry login");
}

void add_docker_flags(CLI::App& command, RunFlags& flags) {
  add_text(command, "--name", flags.name, "The Job's. Default: from the image");
  add_text(command, "--gpu,--gpus", flags.gpus, "How many GPUs, a share of one such as 0.25, or all of one node's");
  add_gpu_flags(command, flags);
  add_text(command, "--cpus", flags.cpus, "How many CPUs it is given and held to");
  add_text(command, "-m,--memory", flags.memory, "The same for memory, such as 2g");
  add_repeated(command, "-e,--env", flags.env, "KEY=VALUE, or KEY to pass on yours");
  add_repeated(command, "-v,--volume", flags.volumes,
               "VOLUME:PATH or /PATH/ON/THE/NODE:PATH, perhaps with :ro, or :shared if all nodes have the path");
  add_repeated(command, "-l,--label", flags.labels, "KEY=VALUE");
  add_text(command, "-w,--workdir", flags.workdir, "Where the command runs");
  add_text(command, "-u,--user", flags.user, "Whom it runs as");
  command.add_option_function<std::string>(
      "--entrypoint", [&flags](const std::string& given) { flags.entrypoint = given; }, "In place of the image's");
  command.add_option("--pull", flags.pull, "When to pull the image")
      ->check(CLI::IsMember({"always", "missing", "never"}));
  add_text(command, "--shm-size", flags.shm_size, "The size of /dev/shm");
  add_text(command, "--network,--net", flags.network, "As with Docker");
  add_text(command, "--ipc", flags.ipc, "As with Docker");
  add_repeated(command, "--cap-add", flags.capabilities, "As with Docker");
  add_repeated(command, "--ulimit", flags.ulimits, "As with Docker");
  command.add_flag("--init", flags.init, "As with Docker");
  command.add_flag("--privileged", flags.privileged, "As with Docker");
  command.add_flag("--read-only", flags.read_only, "As with Docker");
}

}  // namespace

Strings& add_run_command(Grammar& grammar) {
  auto& options = grammar.keep<RunOptions>();
  CLI::App& command = grammar.add_client_command(grammar.app, "run", "Queue a Job and follow it",
                                                 [&options](Client& client) { return run_job(client, options); });
  CLI::Option* from = add_text(command, "--from", options.from,
                               "Run a one-off with this workload's image, environment, mounts and networks")
                          ->type_name("WORKLOAD");
  add_text(command, "--container", options.container, "Which of its containers. Default: the first")->needs(from);
  add_docker_flags(command, options.flags);
  add_repeated(command, "--env-file", options.env_files, "A file of KEY=VALUE lines");
  add_job_flags(command, options.flags);
  add_batch_flags(command, options.flags);
  command.add_flag("-d,--detach", options.detach, "Print its name, and do not follow it");
  add_interactive_flags(command, options);
  CLI::Option* removes = command.add_flag("--rm", options.removes, "Delete it once it has ended");
  add_text(command, "--delete-after", options.flags.delete_after, "Keep it this long. Default: 7d")
      ->type_name("TIME")
      ->excludes(removes);
  add_dry_run(command, options.dry_run, "Print the Job and change nothing");
  command.footer(
      "The image and its command follow the flags, as in: drover run --gpu 1 trainer python train.py\n"
      "With --from, only the command does: drover run --from web ./manage.py migrate");
  add_attach_command(grammar);
  return options.flags.words;
}

void add_rollout_commands(Grammar& grammar) {
  CLI::App& rollout = *grammar.app.add_subcommand("rollout", "Follow and steer updates")->require_subcommand(1);
  auto& options = grammar.keep<RolloutActionOptions>();
  auto& watch = grammar.keep<WaitOptions>({true});
  const auto add = [&](const std::string& name, const std::string& summary,
                       std::function<Exit(Client&)> action) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(rollout, name, summary, std::move(action));
    command.add_option("workload", options.workload, "Its name")->required();
    return command;
  };
  const auto add_action = [&](const std::string& name, const std::string& summary) -> CLI::App& {
    CLI::App& command = add(name, summary, [&options, name](Client& client) {
      options.action = name;
      return run_rollout_action(client, options);
    });
    add_count(command, "--revision", options.revision, 1'000'000'000,
              "Refuse unless this is still the current revision. Default: the one that is found");
    if (is_among(name, "undo promote"))
      command.add_flag("-y,--yes", options.never_asks, "Ask nothing, even on a terminal");
    if (name != "pause") add_wait(command, options.wait, "Follow the rollout, as status does");
    return command;
  };
  add_wait(add("status", "Follow a rollout, and fail with the cause if it does",
               [&](Client& client) { return run_rollout_status(client, options.workload, watch); }),
           watch, "Wait until it is over. This is the default; turn it off with --wait=false");
  add("history", "List a workload's revisions",
      [&options](Client& client) { return run_rollout_history(client, options.workload); });
  CLI::App& undo = add_action("undo", "Go back to an earlier revision, with today's Secrets");
  add_count(undo, "--to", options.to, 1'000'000'000, "Its number. Default: the last that worked");
  undo.add_flag("--secrets", options.brings_back_secrets, "Bring back the values of Secrets that it had, too");
  add_action("pause", "Give no further replica the new revision");
  add_action("resume", "Go on after a pause or a failure");
  add_action("promote", "Go on to a canary's next step, or switch a blueGreen's traffic")
      .add_flag("--all", options.all, "Skip all the remaining steps");

  auto& top = grammar.keep<std::pair<std::string, bool>>();
  CLI::App& command =
      grammar.add_client_command(grammar.app, "top", "Show the CPU, memory and GPUs in use",
                                 [&top](Client& client) { return run_top(client, top.first, top.second); });
  command.add_option("what", top.first, "Default: nodes and replicas")
      ->check(CLI::IsMember({"nodes", "node", "replicas", "replica", "gpus", "gpu"}));
  command.add_flag("-A,--all-namespaces", top.second, "The replicas of every namespace");
}

}  // namespace drover
