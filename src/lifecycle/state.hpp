#pragma once

#include <string_view>
#include <variant>

#include "model/replica.hpp"

// The states of a replica, which docs/lifecycle.md draws. A Replica's `spec` and `status` are the stored form of its
// state: `state_of` reads them, and `transition` writes them.

namespace drover {
namespace lifecycle {

/// Waits for the scheduler to find a node.
struct Pending {
  static constexpr std::string_view name = "Pending";
};

/// Holds room on a node, and waits for the replicas that it has seized that room from to exit.
struct Reserved {
  static constexpr std::string_view name = "Reserved";
  const Reservation* reservation = nullptr;
};

/// Its node is to run it, and has not yet reported that every container runs.
struct Starting {
  static constexpr std::string_view name = "Starting";
};

struct Running {
  static constexpr std::string_view name = "Running";
  bool passes_checks = false;
};

/// Its node cannot start it and goes on trying, or a container has failed and its restart policy leaves it so.
struct Failed {
  static constexpr std::string_view name = "Failed";
  ReplicaReason reason = ReplicaReason::none;
};

/// Every container has exited 0 by itself. The replica holds its room until its reconciler has counted that.
struct Succeeded {
  static constexpr std::string_view name = "Succeeded";
};

/// Its node is silent, so it may or may not be running.
struct Lost {
  static constexpr std::string_view name = "Lost";
};

/// Goes through the steps of a stop, which is never taken back.
struct Stopping {
  static constexpr std::string_view name = "Stopping";
  const Stop* stop = nullptr;
  /// Its node has reported that no container runs any more.
  bool is_confirmed = false;
};

/// Keeps its containers on its node, and holds no room there. It may be started again, unless it is of a Job.
struct Stopped {
  static constexpr std::string_view name = "Stopped";
};

/// Has succeeded, holds no room and never runs again, but stands for one of its workload's count.
struct Done {
  static constexpr std::string_view name = "Done";
};

}  // namespace lifecycle

/// Its pointers are into the Replica that it was read from.
using ReplicaState =
    std::variant<lifecycle::Pending, lifecycle::Reserved, lifecycle::Starting, lifecycle::Running, lifecycle::Failed,
                 lifecycle::Succeeded, lifecycle::Lost, lifecycle::Stopping, lifecycle::Stopped, lifecycle::Done>;

/// What the server has decided comes before what the node last reported: a replica that is Reserved or Stopping stays
/// so while its node is lost.
ReplicaState state_of(const Replica& replica);

std::string_view name_of(const ReplicaState& state);

/// True if the replica is in one of `States`.
template <class... States>
bool is_in(const Replica& replica) {
  const ReplicaState state = state_of(replica);
  return (std::holds_alternative<States>(state) || ...);
}

/// True if the replica holds room and its node is to run it: it is Starting, Running, Failed, Succeeded or Lost.
bool is_started(const Replica& replica);
/// True if the replica is Stopping and still holds its room.
bool is_exiting(const Replica& replica);
/// True if the replica is started or exiting. In any other state its node runs nothing of it.
bool may_be_running(const Replica& replica);
/// True if the replica may be running or is Reserved, and so counts against its node.
bool holds_room(const Replica& replica);

}  // namespace drover
