#include "cli/data/backups.hpp"
#include "cli/grammar/gpu_commands.hpp"
#include "cli/grammar/grammar.hpp"
#include "cli/grammar/image_commands.hpp"
#include "cli/grammar/resilience_commands.hpp"
#include "cli/grammar/sign_in_commands.hpp"
#include "cli/nodes/host_commands.hpp"

namespace drover {
namespace {

constexpr const char* data_summary =
    "Where state is kept. Default: /var/lib/drover for root, else ~/.local/share/drover";
constexpr const char* servers_summary = "HOST:PORT, or several with commas between";
constexpr const char* token_summary = "The token, or - for standard input. Default: $DROVER_TOKEN";

CLI::App& add_family(Grammar& grammar, const std::string& name, const std::string& summary) {
  return *grammar.app.add_subcommand(name, summary)->require_subcommand(1);
}

CLI::Option* add_runtime_flag(CLI::App& command, NodeOptions& node) {
  return command
      .add_option("--runtime", node.runtime,
                  "What runs containers. Default: as last time, and at first native if the host has no Docker")
      ->check(CLI::IsMember({"docker", "native"}));
}

std::vector<CLI::Option*> add_node_flags(CLI::App& command, NodeOptions& node) {
  return {add_text(command, "--name", node.name, "This node's name. Default: the host's"),
          add_runtime_flag(command, node),
          add_text(command, "--docker", node.docker,
                   "The engine, as unix://PATH. Default: $DOCKER_HOST, or the usual socket"),
          command.add_flag("--engine-networking", node.uses_engine_networking,
                           "Let Docker connect each container, which is slower"),
          add_text(command, "--runtime-data", node.runtime_data,
                   "Where the native runtime keeps images, containers and volumes. Default: runtime, in --data")
              ->type_name("FOLDER"),
          add_repeated(command, "--insecure-registry", node.insecure_registries,
                       "A registry that the native runtime may reach without trusted TLS")
              ->type_name("HOST[:PORT]"),
          add_text(command, "--address", node.address,
                   "The IP address at which other nodes reach this one. Default: as it is found"),
          add_repeated(command, "--label", node.labels, "KEY=VALUE, a label for this node"),
          add_repeated(command, "--group", node.groups, "A group for this node to be in"),
          add_repeated(command, "--capacity", node.capacity,
                       "cpu=N, memory=N, replicas=N, gpu=N or any NAME=N, in place of what is found"),
          add_repeated(command, "--reserve", node.reserve, "NAME=N, not to be handed out"),
          add_text(command, "--keep-logs", node.keep_logs,
                   "Disk space for the logs of removed containers, or 0 to keep none. Default: 256Mi")
              ->type_name("SIZE"),
          command.add_flag("--no-routing", node.no_routing,
                           "Leave the host's network alone. Services then have only their names, on this node"),
          command.add_flag("--no-dns", node.no_dns, "Run no dnsmasq; containers ask the engine's resolvers")};
}

void add_service_flags(CLI::App& command, ServiceOptions& options) {
  command.add_option("--log-level", options.log_level, "debug adds each request and every event. Default: info")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  command.add_option("--log-format", options.log_format, "Default: text")->check(CLI::IsMember({"text", "json"}));
  command.add_flag("--install", options.installs,
                   "Run as a systemd service, now and after each boot, with these flags");
  // The words are put in its place before they are read, so this is for the help.
  command.add_option("--flags-from", "A file with more flags, one on each line")->type_name("FILE");
}

/// Adds the flag as it was given, one word each time.
void add_words_of(const CLI::Option& flag, Strings& words) {
  for (const std::string& value : flag.results()) {
    const bool takes_value = flag.get_items_expected_min() > 0;
    words.push_back(flag.get_positional()             ? value
                    : !takes_value && value == "true" ? flag.get_name()
                                                      : fmt::format("{}={}", flag.get_name(), value));
  }
}

ServiceOptions with_flags_of(const CLI::App& command, ServiceOptions options) {
  for (const CLI::Option* flag : command.get_options()) {
    if (!is_among(flag->get_name(), "--install --token")) add_words_of(*flag, options.flags);
  }
  return options;
}

void add_doctor(Grammar& grammar) {
  auto& options = grammar.keep<ServerOptions>();
  auto& output = grammar.keep<std::string>();
  CLI::App& command = grammar.add_client_command(
      grammar.app, "doctor", "Check this host's runtime, kernel, ports and clock, and say how to mend each",
      [&](Client& client) { return run_doctor(client, options, !output.empty()); });
  add_text(command, "--data", options.data, data_summary);
  add_runtime_flag(command, options.node);
  add_text(command, "--docker", options.node.docker,
           "The engine, as unix://PATH. Default: $DOCKER_HOST, or the usual socket");
  add_text(command, "--listen", options.listen, "HOST:PORT, on which a server is to listen");
  command.add_option("-o,--output", output, "The form of the output")->check(CLI::IsMember({"json"}));
}

void add_server(Grammar& grammar) {
  auto& options = grammar.keep<ServerOptions>();
  CLI::App& command = grammar.add_command(grammar.app, "server", "Run a server, with this host as a node", [&] {
    options.service = with_flags_of(*grammar.app.get_subcommand("server"), options.service);
    return run_server(options);
  });
  add_text(command, "--data", options.data, data_summary);
  CLI::Option* listen = add_text(command, "--listen", options.listen,
                                 "HOST:PORT, for other nodes and for users, over TLS. Default: none");
  add_text(command, "--advertise", options.advertise, "HOST:PORT at which others reach this server. Default: --listen")
      ->needs(listen);
  CLI::Option* store = add_text(command, "--store", options.store,
                                "etcd://HOST:PORT,... or etcds://... Default: SQLite, in the data folder");
  add_text(command, "--cluster-key", options.cluster_key,
           "The file with the key that seals Secrets. It is made if missing; all servers share it");
  add_text(command, "--etcd-ca", options.etcd_ca,
           "The PEM file of the authority behind etcd's certificates. It turns TLS on")
      ->needs(store);
  CLI::Option* certificate =
      add_text(command, "--etcd-cert", options.etcd_certificate, "The PEM file of a client certificate for etcd")
          ->needs(store);
  certificate->needs(add_text(command, "--etcd-key", options.etcd_key, "The PEM file of its key")->needs(certificate));
  add_text(command, "--etcd-login", options.etcd_login, "A file that holds USER:PASSWORD, for an etcd with auth on")
      ->type_name("FILE")
      ->needs(store);
  add_duration(command, "--certificate-lifetime", options.certificate_lifetime,
               "Of a node's certificate, which is renewed after a third of it. Default: 90d")
      ->check([](const std::string& word) {
        return parse_duration(word).value_or(3s) < 3s ? "it must be 3s or more" : "";
      });
  add_audit_size(command, options.audit_size);
  CLI::Option* no_node = command.add_flag("--no-node", options.no_node, "Run no containers on this host");
  add_text(command, "--cluster-range", options.cluster_range,
           "The addresses of Services and replicas. Default: as it was, and at first 10.208.0.0/12");
  CLI::Option* simulate =
      add_count(command, "--simulate", options.simulate, 50'000, "Add this many simulated nodes, which run nothing");
  command
      .add_flag("--simulate-network", options.simulates_network,
                "Give those subnets, and send them all that a real node is sent")
      ->needs(simulate);
  add_simulated_gpus(command, options.simulated_gpus)->needs(simulate);
  for (CLI::Option* flag : add_node_flags(command, options.node)) flag->excludes(no_node);
  add_service_flags(command, options.service);
  add_text(command, "--restore", options.restore, "If the store is missing or empty, begin with this backup")
      ->type_name("FILE")
      ->excludes("--install");
  add_server_origins(command, options);
}

void add_join(Grammar& grammar) {
  auto& options = grammar.keep<JoinOptions>();
  CLI::App& command = grammar.add_command(grammar.app, "join", "Run this host as a node of a cluster", [&] {
    options.service = with_flags_of(*grammar.app.get_subcommand("join"), options.service);
    return options.simulate > 0 ? run_simulated_join(options) : run_join(options);
  });
  add_text(command, "servers", options.servers, servers_summary)->required();
  add_text(command, "--token", options.token, std::string(token_summary) + ". It is needed only the first time");
  add_service_flags(command, options.service);
  CLI::Option* simulate = add_count(command, "--simulate", options.simulate, 50'000,
                                    "In place of this host, join this many simulated nodes, which leave at the end");
  add_simulated_gpus(command, options.simulated_gpus)->needs(simulate);
  command
      .add_flag("--simulate-network", options.simulates_network,
                "Give those subnets, and send them all that a real node is sent")
      ->needs(simulate);
  simulate->excludes(add_text(command, "--data", options.data, data_summary))->excludes("--install");
  for (CLI::Option* flag : add_node_flags(command, options.node)) flag->excludes(simulate);
}

void add_host_flags(CLI::App& command, HostOptions& options) {
  CLI::Option* yes = command.add_flag("-y,--yes", options.installs_unasked, "Install the packages that a host lacks");
  command.add_flag("--no-packages", options.installs_nothing, "Go on without those packages")->excludes(yes);
  add_repeated(command, "--binary", options.binaries,
               "The drover to copy to hosts of its architecture. Default: this one")
      ->type_name("FILE");
  add_text(command, "--ssh-config", options.ssh_config, "A configuration for ssh, in place of your own")
      ->type_name("FILE");
  add_duration(command, "--timeout", options.timeout, "How long a node may take to be ready for traffic. Default: 1m");
}

void add_ssh_commands(Grammar& grammar, CLI::App& node) {
  auto& adding = grammar.keep<NodeAddOptions>();
  auto& join_flags = grammar.keep<std::vector<CLI::Option*>>();
  CLI::App& add = grammar.add_client_command(node, "add", "Make a host a node, over ssh: check it, install, and join",
                                             [&](Client& client) {
                                               for (const CLI::Option* flag : join_flags)
                                                 add_words_of(*flag, adding.join_flags);
                                               return run_node_add(client, adding);
                                             });
  add_text(add, "target", adding.address, "USER@HOST, ssh://USER@HOST:PORT, or a Host of your ssh configuration")
      ->required();
  add_host_flags(add, adding.host);
  add_text(add, "--servers", adding.servers,
           "Where the host reaches the servers: HOST:PORT, or several with commas between. Default: the leader's");
  join_flags = add_node_flags(add, adding.node);
  join_flags.push_back(
      add_text(add, "--data", adding.data, "Where the host keeps its state. Default: /var/lib/drover"));

  auto& upgrading = grammar.keep<NodeUpgradeOptions>();
  CLI::App& upgrade =
      grammar.add_client_command(node, "upgrade", "Give agents this program, over ssh. No container restarts",
                                 [&](Client& client) { return run_node_upgrade(client, upgrading); });
  upgrade.add_option("nodes", upgrading.nodes, "NAME, or NAME=USER@HOST to give its ssh address. Default: all")
      ->check(check_not_blank);
  add_count(upgrade, "--parallel", upgrading.parallel, 100, "How many at a time, after the first. Default: 3");
  add_host_flags(upgrade, upgrading.host);
}

void add_nodes(Grammar& grammar) {
  CLI::App& node = add_family(grammar, "node", "Add and upgrade nodes, and take them in and out of use");
  add_ssh_commands(grammar, node);
  auto& name = grammar.keep<std::string>();
  auto& wait = grammar.keep(WaitOptions{true});
  const auto add = [&](const std::string& verb, const std::string& summary,
                       std::function<Exit(Client&)> action) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(node, verb, summary, std::move(action));
    add_text(command, "name", name, "The node")->required();
    return command;
  };
  auto& with_data = grammar.keep<bool>();
  const auto make = [&](Availability availability) {
    return [&name, &wait, &with_data, availability](Client& client) {
      return run_node_availability(client, name, availability, wait, with_data);
    };
  };
  add("cordon", "Place nothing new on a node", make(Availability::cordoned));
  add("uncordon", "End a cordon, a drain or a fence", make(Availability::active));
  CLI::App& drain =
      add("drain", "Move a node's replicas elsewhere, each once its successor is ready", make(Availability::draining));
  add_wait(drain, wait, "Wait until it is empty. This is the default; turn it off with --wait=false");
  drain.add_flag("--with-data", with_data, "Move its Volumes too. --timeout counts from when they have moved");
  add("fence", "Declare a silent node dead, so that its replicas no longer count", make(Availability::fenced));
  auto& groups = grammar.keep<Strings>();
  add("group", "Change the groups that a node is in",
      [&](Client& client) { return run_node_group(client, name, groups); })
      .add_option("groups", groups, "GROUP to enter it, and GROUP- to leave it")
      ->required();
  auto& force = grammar.keep<bool>();
  add("remove", "Forget a node, and shut its agent out", [&](Client& client) {
    return run_delete(client, {.words = {"node", name}, .force = force});
  }).add_flag("--force", force, "Even if it has replicas, which are then taken to be dead");

  auto& own = grammar.keep<JoinOptions>();
  CLI::App& leave =
      grammar.add_command(node, "leave", "On a node: end its agent, remove its containers and leave. Volumes stay",
                          [&] { return run_node_leave(own.data, own.node.docker); });
  add_text(leave, "--data", own.data, data_summary);
  add_text(leave, "--docker", own.node.docker, "The engine, as unix://PATH. Default: the one that the node last used");

  auto& dry_run = grammar.keep<bool>();
  add_dry_run(grammar.add_client_command(grammar.app, "rebalance", "Move replicas to even out the nodes",
                                         [&](Client& client) { return run_rebalance(client, dry_run); }),
              dry_run, "Print the moves and change nothing");
}

void add_access(Grammar& grammar) {
  CLI::App& token = add_family(grammar, "token", "Give and take back access");
  auto& options = grammar.keep<TokenOptions>();
  CLI::App& create = grammar.add_client_command(token, "create", "Make a token and print it",
                                                [&](Client& client) { return run_token_create(client, options); });
  create.add_option("--role", options.role, "What it may do")
      ->check(CLI::IsMember({"node", "server", "admin", "project", "viewer"}))
      ->required();
  add_text(create, "--name", options.name, "What to list and revoke it by. Default: the role, and some letters");
  add_text(create, "--ttl", options.ttl,
           "How long it works, or never. Default: 24h for a node, 1h for a server, else 90d");
  grammar.add_client_command(token, "list", "List the tokens",
                             [](Client& client) { return run_get(client, {{"tokens"}}); });
  auto& names = grammar.keep<Strings>();
  grammar
      .add_client_command(token, "revoke", "End tokens, and what is open with them",
                          [&](Client& client) { return run_token_revoke(client, names); })
      .add_option("names", names, "Their names, or the tokens themselves")
      ->required();

  auto& login = grammar.keep<LoginOptions>();
  CLI::App& command =
      grammar.add_command(grammar.app, "login", "Connect to a cluster, and save it as the current context",
                          [&] { return run_login(login); });
  add_text(command, "servers", login.servers, servers_summary)->required();
  CLI::Option* given_token = add_text(command, "--token", login.token, token_summary);
  add_text(command, "--pin", login.pin, "To sign in by OIDC, with no token: the pin from drover config login")
      ->excludes(given_token);
  add_text(command, "--name", login.name, "For the context. Default: the first address");
  auto& folder = grammar.keep<std::string>();
  grammar.add_client_command(grammar.app, "console", "Print a link that signs a browser in to the web console",
                             run_console);
  CLI::App& config = add_family(grammar, "config", "Set other clients up");
  grammar.add_client_command(config, "kubeconfig", "Print a file that points kubectl here", run_config_kubeconfig);
  grammar.add_client_command(config, "ca", "Print the certificate by which curl or Prometheus can trust the servers",
                             run_config_ca);
  CLI::App& docker = grammar.add_client_command(
      config, "docker", "Print the variables that point docker here, for: eval \"$(drover config docker)\"",
      [&](Client& client) { return run_config_docker(client, folder); });
  add_text(docker, "--dir", folder, "Where to keep the certificate for a server on another host");

  CLI::App& context = add_family(grammar, "context", "Choose among the clusters that you have logged in to");
  grammar.add_command(context, "list", "List them", run_context_list);
  add_text(grammar.add_command(context, "use", "Make one the current one", [&] { return run_context_use(login.name); }),
           "name", login.name, "A context, or local")
      ->required();
  add_text(grammar.add_command(context, "delete", "Forget one", [&] { return run_context_delete(login.name); }), "name",
           login.name, "A context")
      ->required();
}

void add_data(Grammar& grammar) {
  CLI::App& volume = add_family(grammar, "volume", "Move, back up, restore and copy a volume's data");
  add_volume_protection_commands(grammar, volume);
  auto& options = grammar.keep<VolumeOptions>();
  const auto add = [&](const std::string& verb, const std::string& summary,
                       Exit (*run)(Client&, VolumeOptions)) -> CLI::App& {
    CLI::App& command = grammar.add_client_command(volume, verb, summary,
                                                   [&options, run](Client& client) { return run(client, options); });
    add_text(command, "name", options.name, "The Volume")->required();
    return command;
  };
  CLI::App& exporter = add("export", "Write its files as a tar archive", run_volume_export);
  add_text(exporter, "file", options.file, "Or - for standard output")->required();
  add_text(exporter, "--node", options.node, "The node whose copy to read. Default: the Volume's");
  CLI::App& importer = add("import", "Make it anew on a node from a tar archive, and bind it there", run_volume_import);
  add_text(importer, "file", options.file, "Or - for standard input")->required();
  add_text(importer, "--node", options.node, "Where. Default: the Volume's node");
  CLI::App& rebind = add("rebind", "Use the copy on another node from now on", run_volume_rebind);
  add_text(rebind, "--node", options.node, "That node")->required();
  rebind.add_flag("--empty", options.empty, "If it has no copy, start without the data");
  CLI::App& discard = add("discard", "Destroy a stale copy that a node has", run_volume_discard);
  add_text(discard, "--node", options.node, "That node")->required();

  auto& force = grammar.keep<bool>();
  auto& is_now = grammar.keep<bool>();
  CLI::App& backup = grammar.add_client_command(
      grammar.app, "backup", "Save the cluster's state to a file, or all to its BackupTargets",
      [&](Client& client) { return is_now ? run_backup_now(client) : run_backup(client, options.file); });
  add_text(backup, "file", options.file, "For the state and the keys, but no volume data. Or - for standard output")
      ->excludes(backup.add_flag("--now", is_now, "Back the state and every Volume up to each BackupTarget, and wait"));
  CLI::App& restore =
      grammar.add_client_command(grammar.app, "restore", "Make a running cluster the one in a backup",
                                 [&](Client& client) { return run_restore(client, options.file, force); });
  add_text(restore, "file", options.file, "Or - for standard input")->required();
  restore.add_flag("--force", force, "Even if the cluster is not blank, and all that it has is lost");
}

}  // namespace

void add_cluster_commands(Grammar& grammar) {
  add_gpu_commands(grammar);
  add_image_commands(grammar);
  add_server(grammar);
  add_join(grammar);
  add_nodes(grammar);
  add_access(grammar);
  add_data(grammar);
  add_server_commands(grammar);
  add_doctor(grammar);
}

}  // namespace drover
