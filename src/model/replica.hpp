#pragma once

#include <array>

#include "model/object.hpp"

namespace drover {

enum class DesiredState : std::uint8_t { running, stopped };
constexpr std::array<std::string_view, 2> names_of(DesiredState /*unused*/) { return {"running", "stopped"}; }

/// The steps that every stop goes through, in order. After the last, the node reports the phase Stopped.
enum class StopStep : std::uint8_t { waiting, terminating };
constexpr std::array<std::string_view, 2> names_of(StopStep /*unused*/) { return {"Waiting", "Terminating"}; }

struct Stop {
  std::string reason;
  StopStep step = StopStep::waiting;
  Time until;
  Duration timeout = 0s;
  bool replace = false;

  static void describe(Fields<Stop>& fields);
};

/// Why one replica takes over from another.
enum class Handover : std::uint8_t { update, loss, drain, placement, rebalance };
constexpr std::array<std::string_view, 5> names_of(Handover /*unused*/) {
  return {"Update", "NodeLoss", "Drain", "Placement", "Rebalance"};
}

struct ReplicaSpec {
  std::string revision;
  std::string seat;
  std::string node;
  std::string share;
  Strings gpus;
  DesiredState state = DesiredState::running;
  Handover cause = Handover::update;
  std::string replaces;
  Boxed<Stop> stop;

  static void describe(Fields<ReplicaSpec>& fields);
};

enum class Phase : std::uint8_t { pending, starting, running, stopping, stopped, failed, lost };
constexpr std::array<std::string_view, 7> names_of(Phase /*unused*/) {
  return {"Pending", "Starting", "Running", "Stopping", "Stopped", "Failed", "Lost"};
}

struct ContainerStatus {
  std::string name;
  std::string id;
  bool running = false;
  bool ready = false;
  std::int64_t restarts = 0;
  std::optional<std::int64_t> exit_code;
  Time started;

  static void describe(Fields<ContainerStatus>& fields);
};

/// The values of a replica's `status.reason`.
namespace reasons {
inline constexpr std::string_view pulling = "Pulling";
inline constexpr std::string_view pull_failed = "PullFailed";
inline constexpr std::string_view start_failed = "StartFailed";
inline constexpr std::string_view stop_failed = "StopFailed";
inline constexpr std::string_view initializing = "Initializing";
inline constexpr std::string_view restarting = "Restarting";
inline constexpr std::string_view crash_loop = "CrashLoop";
inline constexpr std::string_view not_ready = "NotReady";
inline constexpr std::string_view node_not_ready = "NodeNotReady";
}  // namespace reasons

struct ReplicaStatus {
  Phase phase = Phase::pending;
  bool ready = false;
  std::string reason;
  std::string message;
  std::string address;
  std::vector<ContainerStatus> containers;

  /// Whether something is wrong that waiting is unlikely to mend.
  bool is_troubled() const;
  std::int64_t restarts() const;
  /// The same, but no longer vouched for, because its node cannot see it or cannot be heard.
  ReplicaStatus out_of_sight(std::string_view cause) const;
  static void describe(Fields<ReplicaStatus>& fields);
};

struct Replica : Resource<Replica> {
  ReplicaSpec spec;
  ReplicaStatus status;

  bool is_placed() const { return !spec.node.empty(); }
  bool is_stopping() const { return static_cast<bool>(spec.stop); }
  bool is_terminating() const { return spec.stop && spec.stop->step == StopStep::terminating; }
  bool is_lost() const { return status.phase == Phase::lost; }
  bool is_ready() const { return status.ready && !is_stopping(); }
  /// Its Workload, if it has one.
  const OwnerReference* owner() const { return meta.owners->empty() ? nullptr : &meta.owners->front(); }

  static const Kind& info();
  static void describe(Fields<Replica>& fields);
};

}  // namespace drover
