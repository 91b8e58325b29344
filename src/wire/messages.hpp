#pragma once

#include <variant>

#include "model/node.hpp"
#include "model/replica.hpp"
#include "model/template.hpp"
#include "model/volume.hpp"

namespace drover::wire {

/// Rises when a message changes so that the previous release could not read it.
inline constexpr std::int64_t protocol_version = 1;

/// An agent's first message.
struct Hello {
  std::int64_t protocol = 0;
  std::string node;

  static void describe(Fields<Hello>& fields);
};

/// One replica that a node should run or stop.
struct Assignment {
  std::string uid;
  std::string ns;
  std::string name;
  std::string workload;
  std::string seat;
  std::string revision;
  /// Empty if they are the template's.
  Labels labels;
  bool terminate = false;
  /// From SIGTERM to SIGKILL.
  Duration stop_timeout = 10s;

  static void describe(Fields<Assignment>& fields);
};

/// A revision's template, with what it refers to by name. A Secret or a ConfigMap that does not exist is left out.
struct Bundle {
  Template replica_template;
  NameMap<NameMap<Bytes>> secrets;
  NameMap<NameMap<Bytes>> config_maps;
  NameMap<VolumeSpec> volumes;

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

  static void describe(Fields<Assignments>& fields);
};

struct ReplicaReport {
  std::string uid;
  std::string ns;
  std::string name;
  ReplicaStatus status;
  /// The names of the volumes made for its images' own VOLUMEs, and their paths.
  NameMap<std::string> image_volumes;

  static void describe(Fields<ReplicaReport>& fields);
};

/// What has changed on a node. The first on a connection tells everything.
struct Report {
  std::optional<NodeStatus> node;
  std::vector<ReplicaReport> replicas;
  /// By the Volume's uid: empty if its data is gone, and otherwise why not.
  NameMap<std::string> destroyed;

  static void describe(Fields<Report>& fields);
};

struct LogOptions {
  bool follow = false;
  bool timestamps = false;
  std::optional<std::int64_t> tail;

  static void describe(Fields<LogOptions>& fields);
};

struct ExecOptions {
  Strings command;
  bool input = false;
  bool tty = false;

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

/// Asks an agent for a container's log, or with `exec` to run a command in it, over a tunnel.
struct Attach {
  std::int64_t tunnel = 0;
  std::string uid;
  std::string container;
  LogOptions logs;
  std::optional<ExecOptions> exec;

  static void describe(Fields<Attach>& fields);
};

/// A message's place here is its number on the wire, so new ones go last.
using Message = std::variant<Hello, Assignments, Report, Attach>;

}  // namespace drover::wire
