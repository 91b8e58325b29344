#pragma once

#include <variant>

#include "model/image.hpp"
#include "model/network.hpp"
#include "model/node.hpp"
#include "model/quota.hpp"
#include "model/replica.hpp"
#include "model/template.hpp"
#include "model/volume.hpp"
#include "wire/directory.hpp"
#include "wire/kept_logs.hpp"
#include "wire/usage.hpp"

namespace drover::wire {

/// An agent of an earlier protocol is only kept alive, by `Hello`, `Heartbeat` and `Refusal`. So those three keep their
/// numbers and their fields in every release.
inline constexpr std::int64_t protocol_version = current_agent_protocol;
/// What an agent asks its HTTP connection to be upgraded to.
inline constexpr std::string_view agent_protocol = "drover-agent";

/// An agent's first message.
struct Hello {
  std::int64_t protocol = 0;
  std::string node;

  /// Otherwise it is there for as long as its connection is.
  bool sends_heartbeats = false;
  /// The agent's data folder was copied or moved from another machine, where the node may still be running.
  bool is_copy = false;

  static void describe(Fields<Hello>& fields);
};

/// The server's last message to an agent that it will not have.
struct Refusal {
  std::string message;
  /// Another machine is the node, so this one must run none of its replicas.
  bool is_copy = false;

  static void describe(Fields<Refusal>& fields);
};

/// An agent sends these, and the server answers each.
struct Heartbeat {
  static void describe(Fields<Heartbeat>& /*fields*/) {}
};

/// Tells an agent that has joined where the servers are, and which authority is the newest. The agent answers with the
/// pin, once it has stored a certificate of that authority.
struct Servers {
  Strings addresses;
  std::string pin;

  static void describe(Fields<Servers>& fields);
};

/// For a container from `docker run`, which is made once and started only on order.
struct ManualOrders {
  std::string name;
  std::string platform;
  /// Once it has one, it is never made again.
  std::string id;
  std::optional<Start> start;

  static void describe(Fields<ManualOrders>& fields);
};

/// Where the links in a replica's host paths may lead.
struct HostPathRules {
  /// Those of its namespace's Quota.
  std::vector<AllowedPath> allowed;
  /// The paths that any project may write to. A link below one of them may be a project's.
  Strings writable;

  static void describe(Fields<HostPathRules>& fields);
};

/// What a Job adds to the containers of one of its replicas.
struct RunOrders {
  /// The containers' own variables win over these.
  NameMap<std::string> variables;
  /// Empty for the image's own.
  std::string stop_signal;
  /// Its processes exchange data through /dev/shm, so the runtime's small default will not do.
  bool is_of_gang = false;

  static void describe(Fields<RunOrders>& fields);
};

/// One replica that a node should run or stop.
struct Assignment {
  std::string uid;
  std::string ns;
  std::string name;
  std::string workload;
  std::string identity_slot;
  std::string revision;
  /// Empty if they are the template's.
  Labels labels;
  Strings gpus;
  /// The engine's names of volumes that hold its data. If one is missing, it must not start.
  Strings kept_volumes;
  bool terminate = false;
  /// It is under an `atMost`, so it never starts from saved assignments.
  bool exclusive = false;
  /// From SIGTERM to SIGKILL.
  Duration stop_timeout = 10s;
  /// Its containers are to be stopped, and kept.
  bool rest = false;
  /// How often it was started again after a rest. Reports repeat it, to show which orders they answer.
  std::int64_t starts = 0;
  Ipv4 address;
  Boxed<ManualOrders> manual;
  /// Set for a replica of a Job, whose containers run once.
  Boxed<Run> run;
  /// The exit codes of the containers that have ended, so that an agent which starts with no server leaves them so.
  NameMap<std::int64_t> ended;
  /// Further names on the networks that only its engine has.
  NetworkAttachments aliases;
  /// Set if its containers that have no checks are to report the ports that they listen on. They are not ready before
  /// they listen on these, as the replicas beside them do.
  std::optional<std::vector<std::int64_t>> awaited_ports;
  /// As `ReplicaSpec::memory_cap`.
  std::int64_t memory_cap = 0;
  /// Set if a project wrote it and it mounts host paths.
  Boxed<HostPathRules> host_paths;
  Boxed<RunOrders> run_orders;

  static void describe(Fields<Assignment>& fields);
};

struct NetworkOrders {
  std::string uid;
  NetworkSpec spec;

  static void describe(Fields<NetworkOrders>& fields);
};

enum class ImageStep : std::uint8_t {
  /// The server is resolving the name.
  wait,
  /// Run `pinned_name`, and get it by `digest` or from another node.
  use_pin,
  /// The name could not be resolved. Pull it, and do not trust the cache, which may hold another namespace's image.
  pull,
  refuse,
};
constexpr std::array<std::string_view, 4> names_of(ImageStep /*unused*/) {
  return {"wait", "usePin", "pull", "refuse"};
}

/// How a node is to get one image of a revision.
struct ImageOrders {
  ImageStep step = ImageStep::wait;
  std::string pinned_name;
  std::string digest;
  /// As `ImageFacts::contents`, if that is known for the node's architecture.
  std::string contents;
  /// Why it is refused.
  std::string message;

  static void describe(Fields<ImageOrders>& fields);
};

/// A revision's template, with what it refers to by name. A Secret or a ConfigMap that does not exist is left out.
struct Bundle {
  Template replica_template;
  NameMap<NameMap<Bytes>> secrets;
  NameMap<NameMap<Bytes>> config_maps;
  NameMap<VolumeSpec> volumes;
  std::vector<NetworkOrders> networks;
  /// By the name in the template. An image that is not here is run by its name.
  NameMap<ImageOrders> images;
  /// What the logs of the revision's replicas are kept under.
  std::string namespace_uid;
  std::string stack;
  /// The addresses of the namespace's Services, for each container's environment.
  NameMap<std::string> service_variables;

  static void describe(Fields<Bundle>& fields);
};

/// What has changed for a node.
struct Assignments {
  /// The first on a connection: the node should have what is here and nothing else.
  bool complete = false;
  std::string cluster;
  std::vector<Assignment> replicas;
  /// For those replicas, by `namespace/revision`.
  NameMap<Bundle> bundles;
  /// What the server last heard, by uid, for an agent that has just started.
  NameMap<ReplicaStatus> last_statuses;
  /// The uids of replicas that are no longer the node's.
  Strings withdrawn;
  /// The engine's names of volumes to destroy, by the Volume's uid.
  NameMap<std::string> destroy;
  /// The engine's networks whose Networks are gone: the uid of each, by its name.
  NameMap<std::string> old_networks;

  static void describe(Fields<Assignments>& fields);
};

/// What a replica that has been removed may have left on its node.
struct Traces {
  bool had_containers = false;
  /// The engine's names of those of its Volumes that the engine has.
  Strings volumes;

  static void describe(Fields<Traces>& fields);
};

struct ReplicaReport {
  std::string uid;
  std::string ns;
  std::string name;
  ReplicaStatus status;
  /// The names of the volumes made for its images' own VOLUMEs, and their paths.
  NameMap<std::string> image_volumes;
  /// Set once the node has removed it.
  Boxed<Traces> traces;

  static void describe(Fields<ReplicaReport>& fields);
};

/// What a node could remove to free its disk.
struct CollectableImages {
  /// The names that Drover gave to images, and those of the images that it brought. The oldest come first.
  Strings names;
  bool is_short_of_disk = false;

  static void describe(Fields<CollectableImages>& fields);
};

/// What has changed on a node. The first on a connection tells everything.
struct Report {
  std::optional<NodeStatus> node;
  std::vector<ReplicaReport> replicas;
  /// By the Volume's uid: empty if its data is gone, and otherwise why not.
  NameMap<std::string> destroyed;
  /// The tags and ids of its images, in order.
  std::optional<Strings> images;
  /// Its networks by name, each with the uid of its Network if it has one.
  std::optional<NameMap<std::string>> networks;
  /// That of the last Directory that had one, once the node has acted on it.
  std::int64_t receipt = 0;
  std::optional<CollectableImages> collectable;
  /// With `node`: what it has of the directory.
  PartVersions directory;

  static void describe(Fields<Report>& fields);
};

struct LogOptions {
  bool follow = false;
  bool timestamps = false;
  std::optional<std::int64_t> tail;
  /// Only the lines from `since` on, and before `until`. `tail` counts among those.
  Time since;
  Time until;

  static void describe(Fields<LogOptions>& fields);
};

struct ExecOptions {
  Strings command;
  bool input = false;
  bool tty = false;
  /// Only for an agent's own probes and hooks, so it is never sent.
  std::string user;

  static void describe(Fields<ExecOptions>& fields);
};

/// The frames of an exec session, from the client to the agent and back.
enum class ExecChannel : std::uint8_t {
  input = 0,  // an empty one ends the input
  output = 1,
  error_output = 2,
  exit = 3,    // the exit code in decimal, and the last frame
  resize = 4,  // ROWSxCOLUMNS
};

std::string exec_frame(ExecChannel channel, std::string_view payload);

enum class Purpose : std::uint8_t {
  logs,
  exec,
  image,
  export_volume,
  import_volume,
  /// A connection to the engine itself.
  engine,
  /// The answer follows a report of what the engine says now: of the replica `uid`, or without one, of the node.
  refresh,
  /// Makes the network unless it is there.
  network,
  /// The tunnel carries one `Usage`.
  usage,
  /// The tunnel carries one `KeptLogList`.
  list_kept_logs,
  read_kept_log,
  /// A TCP connection to `port` inside the network of the replica `uid`.
  forward,
  /// These three are about a volume that exists. The tunnel carries the fingerprints of `paths`, as a JSON object.
  survey_volume,
  /// The tunnel takes an archive, whose files replace those of their names.
  update_volume,
  /// Removes `paths` in their order, but no folder that has something left in it.
  erase_from_volume,
  /// The server has pulled or built `image` through the node's engine, so it is Drover's to collect.
  own_image,
  /// Removes the name `image`, and with its last name an image that Drover brought.
  collect_image,
  /// The main process of a container, in the frames of `ExecChannel`. The `exit` frame carries no code.
  terminal,
  /// An agent asks for the Upload `upload`, written `namespace/name`. The tunnel carries a frame for each part.
  upload,
  /// The tunnel carries the frames of one `DataTask`.
  data_task,
  /// The tunnel carries the `networks` of the Docker API's statistics, for a container that its engine has not wired.
  interfaces,
};
constexpr std::array<std::string_view, 21> names_of(Purpose /*unused*/) {
  return {"logs",    "exec",     "image",        "export",      "import",  "engine",   "refresh",
          "network", "usage",    "listKeptLogs", "readKeptLog", "forward", "survey",   "update",
          "erase",   "ownImage", "collectImage", "terminal",    "upload",  "dataTask", "interfaces"};
}

/// Where a node waits for one other node to send it a volume or an image.
struct Rendezvous {
  std::string address;
  /// Of a certificate that is made for this one connection.
  std::string pin;
  std::string secret;

  static void describe(Fields<Rendezvous>& fields);
};

/// Asks for a tunnel. An agent asks only for images and Uploads.
struct Attach {
  std::int64_t tunnel = 0;
  Purpose purpose = Purpose::logs;
  std::string uid;
  std::string container;
  LogOptions logs;
  ExecOptions exec;
  std::string image;
  VolumeSpec volume;
  Boxed<NetworkOrders> network;
  Boxed<UsageQuery> usage;
  Boxed<KeptLogQuery> kept;
  std::int64_t port = 0;
  Strings paths;
  std::string upload;
  /// For an image: the node that has it sends it there, and through the tunnel only if it cannot.
  Boxed<Rendezvous> rendezvous;

  static void describe(Fields<Attach>& fields);
};

/// A message's place here is its number on the wire, so new ones go last.
using Message = std::variant<Hello, Assignments, Report, Attach, Heartbeat, Refusal, Directory, Servers>;
/// Each waiting task would otherwise keep room for several of the largest.
using MessagePtr = std::unique_ptr<Message>;

}  // namespace drover::wire
