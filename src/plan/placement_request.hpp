// All that reconcile/ and scheduler/ know of each other.

#pragma once

#include <functional>
#include <map>
#include <memory>

#include "model/booking.hpp"
#include "plan/blocked_reason.hpp"
#include "state/state.hpp"

namespace drover {

/// Asks for nodes for `count` like replicas of one owner.
struct PlacementRequest {
  const RevisionView& revision;
  std::int64_t count = 1;
  /// For a replica whose identity slot may hold data.
  std::string_view identity_slot;
  /// The node or the group that they count for, or under `per: oneNode` their node.
  std::string_view share;
  /// The replica that the new one takes over from.
  const Replica* succeeds = nullptr;
  /// Only asks whether some node will fit once `succeeds` has exited, and reserves nothing.
  bool after_its_exit = false;
  /// The time, if the request may seize what it does not find free.
  std::optional<Time> seizes_at;
  /// An idle replica that is to start again where it is.
  const Replica* idle = nullptr;
  /// In place of the terms of its revision and share.
  const SchedulingTerms* terms = nullptr;
  /// For a trial only: replicas that would be stopped first, which frees the volumes that they never made.
  std::vector<const Replica*> leaving;
  /// The time, if the request is a Job's and is under the rules of the queue: fair share, reservations and guarantees.
  std::optional<Time> queued_at;
  /// The time, if a request that may not seize may still have the room of pools' spare replicas.
  std::optional<Time> takes_spare_at;
  /// If set, no pool gives back more replicas than this says.
  std::function<std::int64_t(const Workload& pool)> most_from_pool;
};

struct PlacementResult {
  Strings nodes;
  /// Why there are fewer nodes than were asked for.
  std::optional<BlockedReason> refusal;
  /// By the place in `nodes`: who must leave first. Those that are not stopping yet are the victims.
  std::map<std::size_t, std::vector<const Replica*>> awaited;
  /// There are fewer nodes than were asked for because other Jobs are to be offered room first.
  bool ends_turn = false;
  /// When the passing of time alone may change a refusal.
  std::optional<Time> look_again;
};

/// Answers one owner's requests against one state, and changes nothing. Room that one answer gives out stays reserved
/// for the later ones. Requests are answered while the plan is made, because the answer decides the action: an update
/// starts a successor if there is room for one, and otherwise stops the old replica first.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual PlacementResult place(const PlacementRequest& request) = 0;
  /// The best single node for `count` replicas, in place of those that the owner has there.
  virtual PlacementResult place_together(const RevisionView& revision, std::int64_t count) = 0;
  /// The reservation that the owner's Job is to hold, now that its waiting replicas have been refused. Nothing unless
  /// it is at the head of the queue, and smaller Jobs could pass it.
  virtual std::optional<Booking> book(Time now) const = 0;
  /// From here on the replica, which is being replaced, counts as gone when nodes are ranked.
  virtual void note_departure(const Replica& replica) = 0;
};

/// `owner` is null for orphans. The nodes in `failures` rank last. All the arguments must outlive the Scheduler.
using SchedulerFactory = std::unique_ptr<Scheduler> (*)(const State& state, const ReplicaGroup& group,
                                                        const Workload* owner,
                                                        const std::vector<NodeFailure>& failures);

}  // namespace drover
