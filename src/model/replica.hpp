#pragma once

#include <array>

#include "model/address.hpp"
#include "model/network.hpp"
#include "model/object.hpp"
#include "model/stop_reason.hpp"
#include "model/terms.hpp"

namespace drover {

enum class DesiredState : std::uint8_t { running, stopped };
constexpr std::array<std::string_view, 2> names_of(DesiredState /*unused*/) { return {"running", "stopped"}; }

/// The steps that every stop goes through, in order. Announcing and reporting are for its hook.
enum class StopStep : std::uint8_t { leaving_traffic, announcing, waiting, terminating, reporting };
constexpr std::array<std::string_view, 5> names_of(StopStep /*unused*/) {
  return {"LeavingTraffic", "Announcing", "Waiting", "Terminating", "Reporting"};
}

/// How long a hook is tried for.
inline constexpr Duration hook_patience = 4s;
/// How long a stop waits for every node to take its replica out of traffic.
inline constexpr Duration traffic_patience = 5s;

struct Stop {
  StopReason reason;
  StopStep step = StopStep::waiting;
  Time until;
  StopPolicy policy;
  bool replace = false;
  Remains remains = Remains::removed;
  bool has_exited = false;

  /// By when its containers should have exited.
  Time latest_exit() const;
  /// The first step after LeavingTraffic that the policy calls for.
  StopStep step_after_traffic() const;
  static void describe(Fields<Stop>& fields);
};

/// What only a container from `docker run` has.
struct Manual {
  std::string name;
  std::string origin;
  std::string platform;

  static void describe(Fields<Manual>& fields);
};

/// An order to start such a container, once.
struct Start {
  std::int64_t number = 0;
  Time after;

  static void describe(Fields<Start>& fields);
};

/// Room that is reserved for a replica while others leave it.
struct Reservation {
  Strings awaits;
  Time until;

  static void describe(Fields<Reservation>& fields);
};

/// Why one replica takes over from another.
enum class ReplacementCause : std::uint8_t { update, loss, drain, placement, rebalance };
constexpr std::array<std::string_view, 5> names_of(ReplacementCause /*unused*/) {
  return {"Update", "NodeLoss", "Drain", "Placement", "Rebalance"};
}

/// The reason for stopping the replica that is replaced.
StopCause stop_cause(ReplacementCause cause);

enum class RunOutcome : std::uint8_t { none, succeeded, failed };
constexpr std::array<std::string_view, 3> names_of(RunOutcome /*unused*/) { return {"None", "Succeeded", "Failed"}; }

/// What only a replica of a Job has.
struct Run {
  std::int64_t index = 0;
  RunOutcome outcome = RunOutcome::none;
  std::string message;
  /// When its room became its own, which starts the clock of its time limit.
  Time started;
  std::int64_t restarts = 0;
  /// In a gang: where rank 0 can be reached.
  std::string master;

  static void describe(Fields<Run>& fields);
};

struct ReplicaSpec {
  std::string revision;
  std::string identity_slot;
  std::string node;
  std::string share;
  Strings gpus;
  DesiredState state = DesiredState::running;
  ReplacementCause cause = ReplacementCause::update;
  bool standby = false;
  Ipv4 address;
  std::string replaces;
  Boxed<Stop> stop;
  Boxed<Reservation> reservation;
  Boxed<Manual> manual;
  Boxed<Start> start;
  Boxed<Run> run;
  Time slice_ends;
  Boxed<NetworkAttachments> networks;
  bool is_done = false;
  std::int64_t number = 0;
  std::int64_t memory_cap = 0;
  std::string user;

  static void describe(Fields<ReplicaSpec>& fields);
};

enum class Phase : std::uint8_t { pending, starting, running, stopping, stopped, failed, lost, succeeded };
constexpr std::array<std::string_view, 8> names_of(Phase /*unused*/) {
  return {"Pending", "Starting", "Running", "Stopping", "Stopped", "Failed", "Lost", "Succeeded"};
}

struct ContainerStatus {
  std::string name;
  std::string id;
  bool running = false;
  bool ready = false;
  std::int64_t restarts = 0;
  std::optional<std::int64_t> exit_code;
  Time started;
  /// A container keeps one log through its restarts. These times divide that log into runs.
  Time log_start;
  Time previous_log_start;
  std::vector<std::int64_t> listening;
  bool has_ended = false;
  std::int64_t retries = 0;

  bool has_failed() const { return has_ended && exit_code != 0; }
  static void describe(Fields<ContainerStatus>& fields);
};

/// What a replica's status says besides its phase.
enum class ReplicaReason : std::uint8_t {
  none,
  pulling,
  pull_failed,
  start_failed,
  stop_failed,
  initializing,
  restarting,
  crash_loop,
  not_ready,
  node_not_ready,
  removed,
  exited,
  /// The engine has another container of the name that `docker run` asked for.
  name_in_use,
};
constexpr std::array<std::string_view, 13> names_of(ReplicaReason /*unused*/) {
  return {"",          "Pulling",  "PullFailed",   "StartFailed", "StopFailed", "Initializing", "Restarting",
          "CrashLoop", "NotReady", "NodeNotReady", "Removed",     "Exited",     "NameInUse"};
}
/// A word that only a newer agent knows is read as `none`, so that the rest of its report still counts.
DROVER_DECLARE_TYPE(ReplicaReason);

struct ReplicaStatus {
  Phase phase = Phase::pending;
  bool ready = false;
  ReplicaReason reason = ReplicaReason::none;
  std::string message;
  std::string address;
  std::vector<ContainerStatus> containers;
  std::int64_t starts = 0;

  /// Clears the message too.
  void clear_reason();
  /// Whether something is wrong that waiting is unlikely to mend.
  bool is_troubled() const;
  /// Whether a container has exited with a failure, and its restart policy leaves it so.
  bool has_failed_container() const;
  std::int64_t restarts() const;
  /// The name of the container whose log best says why it is not ready. Empty if none has been made.
  std::string ailing_container() const;
  /// The same, but no longer vouched for, because its node cannot see it or cannot be heard.
  ReplicaStatus out_of_sight(std::string_view cause) const;
  static void describe(Fields<ReplicaStatus>& fields);
};

/// The name of the one container of a replica from `docker run`.
inline constexpr const char* manual_container = "main";

/// lifecycle/state.hpp reads a replica's state from these fields, and only lifecycle/transition.hpp changes it.
struct Replica : Resource<Replica> {
  ReplicaSpec spec;
  ReplicaStatus status;

  bool is_placed() const { return !spec.node.empty(); }
  bool is_stopping() const { return static_cast<bool>(spec.stop); }
  bool is_terminating() const { return spec.stop && spec.stop->step >= StopStep::terminating; }
  /// True if the replica is Stopped or Done, or is Stopping and has exited. It then holds no slot, affinity or room.
  bool is_idle() const {
    return (is_placed() || spec.is_done) && (spec.stop ? spec.stop->has_exited : spec.state == DesiredState::stopped);
  }
  /// A replica that is done stands for one of its workload's count, runs no more, and may outlive its node.
  bool is_done() const { return spec.is_done && !is_stopping(); }
  /// True if its node is to know of the replica. One that is Reserved and has never run may yet go to another node.
  bool is_assigned() const { return is_placed() && (!spec.reservation || !status.containers.empty()); }
  /// For one with an address: the networks that it is on, but for those that only its engine has.
  const NetworkAttachments& network_attachments() const;
  /// The Batch that it is of, or nothing.
  std::string_view batch() const;
  /// What one of its containers is called in the engine.
  std::string docker_name(std::string_view container) const;
  /// The engine's id for one of its containers, or until there is one, a stand-in.
  std::string docker_id(std::string_view container) const;
  /// True while its node is silent, also for a replica that is Reserved or Stopping.
  bool is_lost() const { return status.phase == Phase::lost; }
  /// A ready replica serves, and counts toward the floor.
  bool is_ready() const { return status.ready && !is_stopping() && !spec.standby; }
  bool is_busy() const;
  /// The number that its name ends in, under `identity: ordinal`.
  std::int64_t ordinal() const;
  /// Its Workload, if it has one.
  const OwnerReference* owner() const { return meta.owners->empty() ? nullptr : &meta.owners->front(); }

  static const Kind& info();
  static void describe(Fields<Replica>& fields);
};

}  // namespace drover
