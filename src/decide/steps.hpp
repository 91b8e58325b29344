#pragma once

#include "decide/placer.hpp"
#include "decide/plan.hpp"
#include "decide/shares.hpp"

namespace drover {

/// What the steps of planning share. Each step reads the state as it is, so the first one that acts ends the plan.
struct Planning {
  const State& state;
  const Group& group;
  /// Null for strays.
  const Workload* owner;
  Time now;
  Plan plan;
  /// Under `per: oneNode`, the node that they are all to be on. Empty if there is none.
  std::string home;

  Placer placer() const { return {state, group, owner, plan.failures}; }
  /// What to tell the placer of a share.
  std::string_view where(std::string_view share) const {
    return owner != nullptr && owner->spec.per == Per::one_node ? home : share;
  }
};

struct WorkloadPlanning : Planning {
  WorkloadPlanning(const State& its_state, const Workload& its_workload, Time time);

  const Workload& workload;
  const RevisionView& revision;
  Shares shares;
};

/// Moves each stopping replica along: to termination when its wait is over, and out when it has exited.
void advance_stops(Planning& planning);
void place_pending(Planning& planning);
void report_trouble(Planning& planning);

/// Adopts and releases by the selector.
void sort_out_ownership(WorkloadPlanning& planning);
void stop_everything(WorkloadPlanning& planning);
void shrink(WorkloadPlanning& planning);
void grow(WorkloadPlanning& planning);

/// Stops each predecessor whose successor is ready, and each successor that is no longer wanted.
void finish_handovers(WorkloadPlanning& planning);
/// Starts a successor beside `old` if it can, and otherwise stops `old` first if that is safe.
/// Gives what is in the way if it does neither.
std::optional<Obstacle> begin_handover(WorkloadPlanning& planning, const Replica& old, Handover cause);
/// Whether the last handover has ended well, so that another replica may be stopped first.
bool is_calm(const WorkloadPlanning& planning);
std::string_view stop_reason(Handover cause);

/// Gives waiting replicas the present template, which costs nothing since they have not started.
void renew_pending(WorkloadPlanning& planning);
/// Starts to replace one outdated replica, if the last replacement has ended well.
void roll(WorkloadPlanning& planning);

/// Sets `home`.
void choose_home(WorkloadPlanning& planning);
/// Why a placed replica cannot stay on its node, if it cannot.
std::optional<Handover> cause_to_move(const WorkloadPlanning& planning, const NodeView& node);
/// Replaces the replicas on nodes that are lost or draining, or that the placement no longer admits.
void relocate(WorkloadPlanning& planning);

/// Moves replicas off nodes that cannot start them, ever more slowly.
void move_failed(WorkloadPlanning& planning);
/// The workload's failures that are recent enough to count.
std::vector<NodeFailure> recent_failures(const Workload& workload, Time now);

}  // namespace drover
