#pragma once

#include <cstdint>
#include <optional>

#include "base/task.hpp"
#include "base/text.hpp"
#include "formats/commands/run_flags.hpp"
#include "io/process.hpp"
#include "model/node.hpp"
#include "model/scale_request.hpp"

namespace drover {

class Client;

/// The exit codes. `exec` gives its command's own.
namespace exit_code {
inline constexpr int done = 0;
inline constexpr int failed = 1;
inline constexpr int bad_input = 2;
inline constexpr int done_in_part = 3;
}  // namespace exit_code

/// An exit code, or an error for the caller to print.
using Exit = Task<Result<int>>;

struct WaitOptions {
  bool wanted = false;
  Duration timeout = 5min;
};

struct NodeOptions {
  std::string name;
  /// `docker`, `native`, or empty for the one that is found.
  std::string runtime;
  std::string docker;
  std::string runtime_data;
  Strings insecure_registries;
  std::string address;
  Strings labels;
  Strings groups;
  Strings capacity;
  Strings reserve;
  std::string keep_logs;
  bool no_routing = false;
  bool no_dns = false;
  bool uses_engine_networking = false;
};

/// The flags that the long-running commands, `server` and `join`, share.
struct ServiceOptions {
  std::string log_level = "info";
  std::string log_format = "text";
  bool installs = false;
  /// The flags as they were given, one word each, for the service to run with.
  Strings flags;
};

struct ServerOptions {
  std::string data;
  std::string listen;
  std::string advertise;
  std::string store;
  std::string cluster_key;
  /// A backup for a store that is empty to begin with.
  std::string restore;
  /// The same from a restic repository, and the flags that go with that.
  std::string restore_from;
  std::string password_file;
  std::string restore_at;
  std::string restore_snapshot;
  bool is_on_new_hosts = false;
  /// The servers of a cluster that this one is to join.
  std::string join;
  std::string token;
  std::string etcd_ca;
  std::string etcd_certificate;
  std::string etcd_key;
  std::string etcd_login;
  Duration certificate_lifetime = 90 * 24h;
  /// In bytes.
  std::optional<std::int64_t> audit_size;
  bool no_node = false;
  std::int64_t simulate = 0;
  bool simulates_network = false;
  Strings simulated_gpus;
  std::string cluster_range;
  NodeOptions node;
  ServiceOptions service;
};
Exit run_server(ServerOptions options);

/// Sets up logging for `server` or `join`, and returns the signals that end it. Call this before any thread is made.
Signals prepare_to_serve(Loop& loop, const ServiceOptions& options);
Exit until_stopped(Signals& stop);

struct JoinOptions {
  std::string servers;
  std::string token;
  std::string data;
  std::int64_t simulate = 0;
  bool simulates_network = false;
  Strings simulated_gpus;
  NodeOptions node;
  ServiceOptions service;
};
Exit run_join(JoinOptions options);
Exit run_simulated_join(JoinOptions options);
/// `options.data`, `options.listen` and `options.node` are as a server or an agent would be given them.
Exit run_doctor(Client& client, ServerOptions options, bool as_json);
Exit run_node_leave(std::string data, std::string docker);
/// `with_data` is for a drain.
Exit run_node_availability(Client& client, std::string name, Availability availability, WaitOptions wait,
                           bool with_data);
Exit run_node_group(Client& client, std::string name, Strings words);
Exit run_rebalance(Client& client, bool dry_run);

/// What `--token` says: the token, or `-` for standard input. Without it, DROVER_TOKEN or nothing.
Result<std::string> token_from(const std::string& flag);

struct TokenOptions {
  std::string role;
  std::string name;
  std::string ttl;
};
/// Creates a Token, and returns its secret text.
Task<Result<std::string>> create_token(Client& client, std::string name, json::object spec);
Exit run_token_create(Client& client, TokenOptions options);
Exit run_token_revoke(Client& client, Strings names);

struct LoginOptions {
  /// Addresses, or the name of a context.
  std::string servers;
  std::string token;
  std::string pin;
  std::string name;
};
Exit run_login(LoginOptions options);
Exit run_context_list();
Exit run_context_use(std::string name);
Exit run_context_delete(std::string name);

struct VolumeOptions {
  std::string name;
  std::string file;
  std::string node;
  bool empty = false;
};
Exit run_volume_export(Client& client, VolumeOptions options);
Exit run_volume_import(Client& client, VolumeOptions options);
Exit run_volume_rebind(Client& client, VolumeOptions options);
Exit run_volume_discard(Client& client, VolumeOptions options);

Exit run_backup(Client& client, std::string file);
Exit run_restore(Client& client, std::string file, bool force);

struct FileOptions {
  Strings files;
  std::string name;
  Strings profiles;
  Strings env_files;
  /// The values of `--set`, each as NAME=VALUE.
  Strings settings;
};

Exit run_convert(FileOptions options, std::string target, bool is_strict);

struct ApplyOptions {
  FileOptions input;
  bool is_strict = false;
  bool prunes = false;
  bool dry_run = false;
  WaitOptions wait;
};

struct GetOptions {
  Strings words;
  std::string output;
  std::string selector;
  std::string field_selector;
  bool all_namespaces = false;
  bool watch = false;
  bool show_labels = false;
  bool no_headers = false;
};
Exit run_get(Client& client, GetOptions options);
/// `options.words` may name one object, whose events are wanted.
Exit run_events(Client& client, GetOptions options);
Exit run_describe(Client& client, GetOptions options);

struct RemoveOptions {
  Strings words;
  FileOptions input;
  std::string selector;
  std::string cascade;
  bool all = false;
  bool force = false;
  bool data = false;
  bool dry_run = false;
  bool ignore_not_found = false;
  /// Say which of a Stack's Volumes are kept.
  bool tells_of_data = true;
  WaitOptions wait{true};
};
Exit run_delete(Client& client, RemoveOptions options);

Exit run_create_namespace(Client& client, std::string name, bool dry_run);
Exit run_version(Client& client, bool client_only);
Exit run_label(Client& client, Strings words);
/// `patch` is a JSON merge patch, or with `is_list` a JSON patch.
Exit run_patch(Client& client, Strings words, std::string patch, bool is_list, bool dry_run);
Exit run_secret_set(Client& client, std::string name, Strings entries);
Exit run_why(Client& client, std::string target);

struct ScaleOptions {
  std::string workload;
  std::optional<std::int64_t> to;
  Strings remove;
  std::vector<ScaleItem> items;
  std::string file;
  bool queue = false;
  bool dry_run = false;
  WaitOptions wait;
};
Exit run_scale(Client& client, ScaleOptions options);
Exit run_extend(Client& client, std::string target, Duration by);
Exit run_config_kubeconfig(Client& client);
Exit run_config_ca(Client& client);
Exit run_console(Client& client);
/// `folder` may be empty.
Exit run_config_docker(Client& client, std::string folder);

Exit run_rollout_status(Client& client, std::string workload, WaitOptions wait);
Exit run_rollout_history(Client& client, std::string workload);
struct RolloutActionOptions {
  /// `undo`, `pause`, `resume` or `promote`.
  std::string action;
  std::string workload;
  std::optional<std::int64_t> to;
  bool all = false;
  bool brings_back_secrets = false;
  /// The number of the revision that the author saw as the current one.
  std::optional<std::int64_t> revision;
  bool never_asks = false;
  WaitOptions wait;
};
Exit run_rollout_action(Client& client, RolloutActionOptions options);

/// What `run` and `attach` share.
struct FollowOptions {
  /// Each as PORT, LOCAL:PORT or :PORT.
  Strings forwards;
  std::string detach_keys;
};

struct RunOptions {
  RunFlags flags;
  /// The workload, replica or Job to make a one-off of, and which of its containers.
  std::string from;
  std::string container;
  Strings env_files;
  /// The folder to send.
  std::string upload;
  bool input = false;
  bool tty = false;
  FollowOptions following;
  bool detach = false;
  bool removes = false;
  bool dry_run = false;
};
Exit run_job(Client& client, RunOptions options);

struct AttachOptions {
  std::string job;
  std::optional<std::int64_t> index;
  FollowOptions following;
};
Exit run_attach(Client& client, AttachOptions options);

/// `what` is `nodes`, `replicas`, or empty for both.
Exit run_top(Client& client, std::string what, bool all_namespaces);

struct ExecOptions {
  std::string target;
  std::string container;
  Strings command;
  bool input = false;
  bool tty = false;
};
Exit run_exec(Client& client, ExecOptions options);

}  // namespace drover
