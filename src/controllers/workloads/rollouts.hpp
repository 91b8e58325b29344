#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// A rollout that goes back is not on trial. If it stalled, its workload would return to what was given up.
enum class Direction : std::uint8_t { forward, back };

/// Takes in a changed spec, Secret or ConfigMap. If the replicas should now run another Revision, a rollout begins.
void observe_changes(Transaction& transaction, const Workload& workload, Direction direction = Direction::forward);

/// The same, but values that a rollback has left behind count as a change too.
void take_up_live_values(Transaction& transaction, const Workload& workload, Direction direction = Direction::forward);

/// Begins a rollout to one of the workload's Revisions that has its present template.
void roll_forward_to(Transaction& transaction, const Workload& workload, const std::string& revision);

/// After a failure, goes back to the template, the images and the ConfigMaps of the stable Revision, with today's
/// Secrets. If only Secrets have changed since, the rollout stays failed.
void roll_back(Transaction& transaction, const Workload& workload);

/// An error for a workload that has no rollouts, or is being deleted.
Result<> check_rolls(const Workload& workload);

/// Writes what a rollout's status becomes, with an event for what is worth one.
void set_rollout(Transaction& transaction, const Workload& workload, const RolloutStatus& next);

/// What people ask of a rollout. `undo` takes a Revision's number, or else finds the last one that worked.
enum class UndoSecrets : std::uint8_t { keep_todays, bring_back };
Result<> undo_rollout(Transaction& transaction, const Workload& workload, std::optional<std::int64_t> number,
                      UndoSecrets secrets = UndoSecrets::keep_todays);
Result<> pause_rollout(Transaction& transaction, const Workload& workload);
Result<> resume_rollout(Transaction& transaction, const Workload& workload);
enum class Promotion : std::uint8_t { one_step, all_steps };
Result<> promote_rollout(Transaction& transaction, const Workload& workload, Promotion how_far);

}  // namespace drover
