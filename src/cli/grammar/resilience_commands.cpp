#include "cli/grammar/resilience_commands.hpp"

#include "cli/admin/servers.hpp"
#include "cli/data/backups.hpp"
#include "cli/data/transfers.hpp"

namespace drover {
namespace {

constexpr const char* at_summary = "The last backup up to this time, or this long ago, such as 2h. Default: the newest";

void add_standby_command(Grammar& grammar, CLI::App& volume) {
  auto& options = grammar.keep<StandbyOptions>();
  CLI::App& command =
      grammar.add_client_command(volume, "standby", "Keep a copy on another node, to start from if this one dies",
                                 [&](Client& client) { return run_volume_standby(client, options); });
  add_text(command, "name", options.name, "The Volume")->required();
  CLI::Option* off = command.add_flag("--off", options.turns_off, "Keep none, and remove the copy");
  add_duration(command, "--every", options.every, "How often to refresh it. Default: 5m")->excludes(off);
  add_text(command, "--node", options.node, "Where. Default: a node that could run the workload")->excludes(off);
  add_text(command, "--max-pause", options.longest_pause,
           "How long its containers may be frozen for the last changes. Default: 10s")
      ->excludes(off);
  command
      .add_option("--failover", options.failover,
                  "Start from it once its node is fenced, or only by command. Default: onFence")
      ->check(CLI::IsMember({"onFence", "manual"}))
      ->excludes(off);
}

}  // namespace

void add_volume_protection_commands(Grammar& grammar, CLI::App& volume) {
  auto& options = grammar.keep<TransferOptions>();
  const auto add_transfer = [&](const std::string& verb, const std::string& summary,
                                Exit (*run)(Client&, TransferOptions)) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(volume, verb, summary,
                                                   [&options, run](Client& client) { return run(client, options); });
    add_text(command, "name", options.name, "The Volume")->required();
    command.add_flag("-d,--detach", options.detaches, "Do not wait for the end");
    return command;
  };
  CLI::App& move =
      add_transfer("move", "Copy it to another node while its workload runs, and then switch over", run_volume_move);
  add_text(move, "--to", options.node, "That node. Default: one that could run the workload");
  add_dry_run(move, options.dry_run, "Check the node and change nothing. This does not measure its disk");
  add_standby_command(grammar, volume);
  add_transfer("failover", "Start from the standby copy, and lose what was written since", run_volume_failover);

  add_text(grammar.add_client_command(volume, "backup", "Back it up now, to every BackupTarget",
                                      [&](Client& client) { return run_volume_backup(client, options.name); }),
           "name", options.name, "The Volume")
      ->required();
  auto& output = grammar.keep<std::string>();
  CLI::App& list = grammar.add_client_command(volume, "backups", "List its backups", [&](Client& client) {
    return run_volume_backups(client, options.name, !output.empty());
  });
  add_text(list, "name", options.name, "The Volume, which may have been deleted")->required();
  list.add_option("-o,--output", output, "The form of the output")->check(CLI::IsMember({"json"}));
  CLI::App& restore =
      add_transfer("restore", "Bring it back from a backup. What it holds now is kept aside", run_volume_restore);
  add_text(restore, "--at", options.at, at_summary)
      ->excludes(add_text(restore, "--snapshot", options.snapshot, "The backup with this id"));
  add_text(restore, "--as", options.as, "Into a new Volume of this name");
  add_text(restore, "--node", options.node, "Where. Default: the Volume's node, or if that is gone, another");
  add_text(restore, "--target", options.target, "Only from this BackupTarget");
}

void add_server_commands(Grammar& grammar) {
  CLI::App& cluster =
      *grammar.app.add_subcommand("cluster", "List and remove servers, recover a quorum, and rotate keys")
           ->require_subcommand(1);
  grammar.add_client_command(cluster, "servers", "List the servers",
                             [](Client& client) { return run_get(client, {{"servers"}}); });
  auto& name = grammar.keep<std::string>();
  add_text(grammar.add_client_command(cluster, "remove-server", "Take a dead server out of the cluster",
                                      [&](Client& client) { return run_delete(client, {.words = {"server", name}}); }),
           "name", name, "The server")
      ->required();
  auto& force = grammar.keep<bool>();
  grammar
      .add_client_command(cluster, "recover", "On a server that has lost its quorum: make it the only server",
                          [&](Client& client) { return run_cluster_recover(client, force); })
      .add_flag("--force", force, "Say that the other servers are off for good");
  grammar.add_client_command(cluster, "rotate-key", "Seal every Secret with a new cluster key", run_rotate_key);
  auto& finishes = grammar.keep<bool>();
  auto& timeout = grammar.keep<Duration>(2min);
  CLI::App& rotate = grammar.add_client_command(
      cluster, "rotate-authority", "Replace the certificate authority, in two steps",
      [&](Client& client) { return run_rotate_authority(client, finishes, force, timeout); });
  CLI::Option* finish = rotate.add_flag("--finish", finishes, "The second step: stop trusting the old authority");
  rotate.add_flag("--force", force, "Even if that shuts some nodes out")->needs(finish);
  add_duration(rotate, "--timeout", timeout, "How long to wait for nodes and servers to change over. Default: 2m")
      ->needs(finish);
}

void add_server_origins(CLI::App& server, ServerOptions& options) {
  CLI::Option* join =
      add_text(server, "--join", options.join, "HOST:PORT of a server, whose cluster this is to be another server of")
          ->excludes("--store")
          ->excludes("--restore");
  add_text(
      server, "--token", options.token,
      "For --join: a server token, or - for standard input. It is needed only the first time. Default: $DROVER_TOKEN")
      ->needs(join);
  CLI::Option* from = add_text(server, "--restore-from", options.restore_from,
                               "If the store is missing or empty, begin with the state in this restic repository")
                          ->type_name("REPOSITORY")
                          ->excludes("--install")
                          ->excludes("--restore")
                          ->excludes(join);
  add_text(server, "--password-file", options.password_file,
           "The repository's password. Default: $RESTIC_PASSWORD, or it is asked for")
      ->type_name("FILE")
      ->needs(from);
  server
      .add_flag("--new-hosts", options.is_on_new_hosts, "The nodes are gone too: forget them, and restore every Volume")
      ->needs(from);
  add_text(server, "--at", options.restore_at, at_summary)
      ->needs(from)
      ->excludes(add_text(server, "--snapshot", options.restore_snapshot, "The backup of the state with this id")
                     ->needs(from));
}

}  // namespace drover
