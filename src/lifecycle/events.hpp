#pragma once

#include <string_view>
#include <variant>

#include "model/replica.hpp"

// All that can happen to a replica. An event carries whatever its effect needs from the rest of the cluster, so
// `transition` reads nothing but the replica.

namespace drover {

/// What a replica gets with its node.
struct Allocation {
  std::string node;
  Strings gpus;
  Ipv4 address;
  Boxed<NetworkAttachments> networks;
  std::int64_t memory_cap = 0;
};

namespace lifecycle {

// Placing and starting.

/// The scheduler has found room. With a reservation, others must leave that room first.
struct Place {
  static constexpr std::string_view name = "Place";
  Allocation allocation;
  Boxed<Reservation> reservation;
};

/// `docker create`: the node makes the container, and does not start it.
struct Create {
  static constexpr std::string_view name = "Create";
  Allocation allocation;
};

/// A stopped replica has room on its node again.
struct Resume {
  static constexpr std::string_view name = "Resume";
  Boxed<Reservation> reservation;
};

/// The replicas that a reservation waited for have exited.
struct RoomFreed {
  static constexpr std::string_view name = "RoomFreed";
};

/// A reservation is given up, because it has expired or its room was seized in turn.
struct CancelReservation {
  static constexpr std::string_view name = "CancelReservation";
};

/// A container from `docker run` that was seized is to start again once there is room.
struct OrderStart {
  static constexpr std::string_view name = "OrderStart";
};

/// Takes back an order to start that its node has not been sent.
struct CancelStart {
  static constexpr std::string_view name = "CancelStart";
};

// What becomes of its node.

/// The replica's node has reported on it. A report that is out of date changes nothing.
struct Report {
  static constexpr std::string_view name = "Report";
  const ReplicaStatus* status = nullptr;
  bool node_is_lost = false;
  Time now;
};

struct NodeLost {
  static constexpr std::string_view name = "NodeLost";
  std::string_view cause;
};

/// Only a replica that is done outlives its node.
struct NodeRemoved {
  static constexpr std::string_view name = "NodeRemoved";
};

/// The reconciler has counted a replica that has succeeded.
struct Complete {
  static constexpr std::string_view name = "Complete";
};

// Stopping.

/// For a replica that is stopping already, this turns a stop that keeps its containers into one that removes them.
struct BeginStop {
  static constexpr std::string_view name = "BeginStop";
  StopReason reason;
  StopPolicy policy;
  /// Nodes send it requests, and must be told not to before anything else is done.
  bool has_traffic = false;
  /// A successor takes its identity slot once it has exited.
  bool replace = false;
  Remains remains = Remains::removed;
  Time now;
};

/// Every node has taken the replica out of traffic, so that step may end sooner.
struct TrafficDrained {
  static constexpr std::string_view name = "TrafficDrained";
  Time step_ends;
};

/// A stop goes on to a later step.
struct AdvanceStop {
  static constexpr std::string_view name = "AdvanceStop";
  StopStep step = StopStep::terminating;
  Time now;
};

/// The stop's hook has taken PRE_STOP or POST_STOP, or has been tried for long enough.
struct HookCalled {
  static constexpr std::string_view name = "HookCalled";
  bool was_taken = false;
  Time now;
};

/// The replica was lost in the middle of its stop, and its successor waits for it no longer.
struct WriteOff {
  static constexpr std::string_view name = "WriteOff";
};

/// A stop that keeps the containers is over.
struct FinishStop {
  static constexpr std::string_view name = "FinishStop";
};

/// The record is about to be erased. This changes nothing, and is refused if the replica may be running.
struct Erase {
  static constexpr std::string_view name = "Erase";
};

}  // namespace lifecycle

using ReplicaEvent = std::variant<lifecycle::Place, lifecycle::Create, lifecycle::Resume, lifecycle::RoomFreed,
                                  lifecycle::CancelReservation, lifecycle::OrderStart, lifecycle::CancelStart,
                                  lifecycle::Report, lifecycle::NodeLost, lifecycle::NodeRemoved, lifecycle::Complete,
                                  lifecycle::BeginStop, lifecycle::TrafficDrained, lifecycle::AdvanceStop,
                                  lifecycle::HookCalled, lifecycle::WriteOff, lifecycle::FinishStop, lifecycle::Erase>;

}  // namespace drover
