#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/blocked_reason.hpp"
#include "state/state.hpp"

namespace drover {

/// The next step for one workload. Its pointers are into the state that it was made from.
struct Plan {
  /// A new replica.
  struct Start {
    /// Empty if the replica has to wait for room.
    std::string node;
    /// Empty for a new identity slot.
    std::string identity_slot;
    std::string share;
    std::string replaces;
    ReplacementCause cause = ReplacementCause::update;
    /// Who must leave the node first. Those that are not stopping yet are seized.
    std::vector<const Replica*> awaits;
    /// Empty for the revision that its share should run.
    std::string revision;
    bool standby = false;
    /// The completion, for a replica of a Job.
    std::optional<std::int64_t> index;
  };
  /// Room for a replica that waits for it, or for one that is idle and is to start again.
  struct Placement {
    const Replica* replica;
    std::string node;
    std::vector<const Replica*> awaits;
  };
  struct Stop {
    const Replica* replica;
    StopReason reason;
    /// A successor takes its identity slot once it has exited.
    bool replace = false;
    Remains remains = Remains::removed;
  };
  struct Advance {
    const Replica* replica;
    StopStep step;
  };
  /// What a share's clocks become, and by how many its count drops.
  struct SliceClocks {
    std::string share;
    std::vector<SliceDeadline> clocks;
    std::int64_t expired = 0;
  };

  std::vector<const Replica*> adoptions;
  std::vector<const Replica*> releases;
  std::vector<Start> starts;
  std::vector<Placement> placements;
  std::vector<Stop> stops;
  /// Stopping replicas that go on to another step.
  std::vector<Advance> advances;
  /// Replicas whose stop is over, and whose containers are kept.
  std::vector<const Replica*> finished_stops;
  /// Replicas that have succeeded, and become Done.
  std::vector<const Replica*> completions;
  /// Reserved replicas whose room is free now, and those that give up waiting for it.
  std::vector<const Replica*> freed_reservations;
  std::vector<const Replica*> cancelled_reservations;
  std::vector<SliceClocks> slice_clocks;
  /// When each replica's time slice ends from now on.
  std::vector<std::pair<const Replica*, Time>> slice_ends;
  /// Replicas with no containers, whose records can go.
  std::vector<const Replica*> removals;
  /// Successors whose predecessors are on their way out.
  std::vector<const Replica*> takeovers;
  /// Replicas that were lost in the middle of a stop, so that their successors can wait for them no longer.
  std::vector<const Replica*> abandoned_stops;
  /// Replicas on standby that get the traffic, while the ones that they replace go on standby.
  std::vector<const Replica*> switches;
  /// How replicas of a Job have ended.
  std::vector<std::pair<const Replica*, Run>> outcomes;
  /// What these parts of the workload's status, and its Job's status, become. A choice of no victims is none.
  std::optional<RolloutStatus> rollout;
  std::optional<VictimChoice> victims;
  std::optional<JobStatus> job;
  /// The workload goes back to its stable revision.
  bool rolls_back = false;
  /// A Job has had its share of the free room for now, and others in the queue are to be offered the rest.
  bool ends_turn = false;

  std::int64_t desired = 0;
  /// What the workload's `status.failures` becomes.
  std::vector<NodeFailure> failures;
  /// The reasons and the time are complete only in a plan with no actions.
  std::vector<BlockedReason> blocked_reasons;
  std::optional<Time> look_again;

  std::size_t actions() const;
  void look_again_by(Time time);
};

/// How many replicas one plan starts, places or stops, so that no step holds the writer for long.
inline constexpr std::int64_t largest_step = 500;

/// How long after a seized replica should have exited a reservation goes on waiting for it.
inline constexpr Duration reservation_patience = 15s;

enum class Seizing : std::uint8_t { allowed, put_off };

}  // namespace drover
