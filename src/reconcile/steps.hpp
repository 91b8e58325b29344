#pragma once

#include "plan/plan.hpp"
#include "plan/shares.hpp"
#include "reconcile/rollout_state.hpp"
#include "scheduler/placer.hpp"

namespace drover {

/// What the steps of planning share. Each step reads the state as it is, so the first one that acts ends the plan.
struct Planning {
  const State& state;
  const ReplicaGroup& group;
  /// Null for orphans.
  const Workload* owner;
  Time now;
  Plan plan;
  /// Under `per: oneNode`, the node that they are all to be on. Empty if there is none.
  std::string home;
  Seizing seizing = Seizing::allowed;
  /// As in `RolloutState`.
  bool holds_back_new = false;
  /// An outdated replica that finds no free room is given the new revision, so it must seize nothing.
  bool renews_waiting = false;

  std::optional<Time> seizes_at() const { return seizing == Seizing::allowed ? std::optional(now) : std::nullopt; }
  /// Whether a replica of this revision and share must wait to be placed.
  bool holds_back(std::string_view its_revision, std::string_view share) const {
    return holds_back_new && its_revision == state.revision_for(*owner, share);
  }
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
  std::int64_t floor;
  RolloutState rollout_state;

  const RevisionView& revision_for(std::string_view share) const {
    return share.starts_with(batch_prefix) ? state.revision(workload.meta.ns, state.revision_for(workload, share))
                                           : revision;
  }
  /// How many more `atMost` allows in a share, once those of this plan have started.
  std::int64_t room_left_in(std::string_view share) const;
  /// For `count` new replicas of a share.
  Placer::Ask ask(std::string_view share, std::int64_t count) const {
    return {revision_for(share), count, {}, where(share)};
  }
  /// For `count` that take the place of replicas like `old`, for any cause but an update.
  Placer::Ask ask_like(const Replica& old, std::int64_t count) const {
    return {
        state.revision(workload.meta.ns, revision_after(state, workload, old)), count, {}, where(shares.name_of(old))};
  }
  /// False only if no active replica is outdated. It costs no pass.
  bool has_outdated() const {
    return group.in_batches > 0 || tally(group.by_revision, workload.status.revision) < group.active();
  }
  bool is_outdated(const Replica& replica) const {
    return replica.spec.revision != state.revision_for(workload, replica.spec.share);
  }
};

/// Moves each stopping replica along: to the next step when one is over, and out when it has exited.
void advance_stops(Planning& planning);
void place_pending(Planning& planning);
void report_trouble(Planning& planning);
/// Lets each claimant start once those that it waits for have exited, or sends it to look elsewhere.
void settle_claims(Planning& planning);

/// Starts, hands on and ends the time slices of a workload and its batches.
void keep_time(WorkloadPlanning& planning);
/// The same for containers from `docker run`, each of which has its own clock.
void keep_own_time(WorkloadPlanning& planning);
/// Finds room for such containers that are idle and are to start.
void resume(WorkloadPlanning& planning);
/// Tells of those that a lost or draining node holds, since they are never moved.
void report_stranded(WorkloadPlanning& planning);

/// Marks as done the replicas whose containers have all exited 0 and are not to be restarted.
void complete_replicas(WorkloadPlanning& planning);
/// Removes those that are done and no longer stand for one of the count, as when the template has changed.
void forget_done_replicas(WorkloadPlanning& planning);

/// Adopts and releases by the selector.
void sort_out_ownership(WorkloadPlanning& planning);
void stop_everything(WorkloadPlanning& planning);
void shrink(WorkloadPlanning& planning);
void grow(WorkloadPlanning& planning);

/// For `identity: ordinal`: stops the highest of those that are beyond the count, and makes up to `count` that lack.
void shrink_ordinals(WorkloadPlanning& planning);
void grow_ordinals(WorkloadPlanning& planning, std::int64_t count);

/// Stops each predecessor whose successor is ready, and each successor that is no longer wanted.
void finish_replacements(WorkloadPlanning& planning);
/// Each begins a replacement from `old`, or says why not. The first starts a successor beside it, and books that with
/// `placer`. The second stops it first, books nothing, and takes words for why that is, or none.
std::optional<std::string> start_beside(WorkloadPlanning& planning, Placer& placer, const Replica& old,
                                        ReplacementCause cause);
std::optional<BlockedReason> stop_first(WorkloadPlanning& planning, Placer& placer, const Replica& old,
                                        ReplacementCause cause, std::string_view because);
/// Starts an updated successor beside each of `olds` that can have one, in one pass over the nodes for each share.
void update_beside(WorkloadPlanning& planning, Placer& placer, std::span<const Replica* const> olds);
BlockedReason held(ReplacementCause cause, BlockedReason blocked_reason);
/// Whether the last replacement has ended well, so that another replica may be stopped first.
bool is_calm(const WorkloadPlanning& planning);

/// Gives waiting replicas the present template, which costs nothing since they have not started.
void renew_pending(WorkloadPlanning& planning);
/// Replaces as many outdated replicas as the strategy allows now.
void roll(WorkloadPlanning& planning);
/// Under `recreate`.
void stop_all_outdated(WorkloadPlanning& planning);
/// Under `blueGreen`: starts the new set, and gives it the traffic once all of it is ready.
void roll_blue_green(WorkloadPlanning& planning);
/// Stops those on standby that are of no more use.
void sort_out_standby(WorkloadPlanning& planning);
/// Notes how many replicas the rollout has reached, so that each one that goes is replaced by its like.
void count_rollout(WorkloadPlanning& planning);
/// Takes the rollout to its next step or phase, or fails it.
void steer(WorkloadPlanning& planning);

/// Counts a Job's replicas that have succeeded while they were stopping, so that their completions are not run again.
void count_late_successes(WorkloadPlanning& planning);
/// Counts a Job's replicas that have ended, ends the Job, and stops what is no longer to run.
void judge_runs(WorkloadPlanning& planning);
void start_runs(WorkloadPlanning& planning);
/// Removes the oldest of those that are kept for their logs.
void drop_old_runs(WorkloadPlanning& planning);
/// Says whether it runs or is queued, and why.
void tell_job(WorkloadPlanning& planning);

/// Sets `home`.
void choose_home(WorkloadPlanning& planning);
/// False if `cause_to_move` would find nothing for any replica. It costs no pass.
bool may_have_to_move(const WorkloadPlanning& planning);
/// Why a placed replica cannot stay on its node, if it cannot.
std::optional<ReplacementCause> cause_to_move(const WorkloadPlanning& planning, const Replica& replica);
/// Whether its node has reported why it is not ready, as in a crash loop. Such a replica serves nobody, so it need not
/// wait for a successor, which may well fail in the same way.
bool is_ailing(const Replica& replica);
/// Replaces the replicas on nodes that are lost or draining, or that the placement no longer admits.
void relocate(WorkloadPlanning& planning);

/// Moves replicas off nodes that cannot start them, ever more slowly.
void move_failed(WorkloadPlanning& planning);
/// The workload's failures that are recent enough to count.
std::vector<NodeFailure> recent_failures(const Workload& workload, Time now);
/// Keeps the list in order of time.
void record_failure(std::vector<NodeFailure>& failures, NodeFailure failure);

}  // namespace drover
