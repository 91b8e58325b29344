#pragma once

#include "cluster/transaction.hpp"

namespace drover {

/// Takes in a changed spec, Secret or ConfigMap. If the replicas should now run another Revision, a rollout begins.
void observe_changes(Transaction& transaction, const Workload& workload);

/// The same, but values that a rollback has left behind count as a change too.
void take_up_live_values(Transaction& transaction, const Workload& workload);

/// Gives the workload the template and the values of one of its Revisions, which its replicas then go back to.
void go_back_to(Transaction& transaction, const Workload& workload, const Revision& revision);

/// Writes what a rollout's status becomes, with an event for what is worth one.
void set_rollout(Transaction& transaction, const Workload& workload, const RolloutStatus& next);

/// What people ask of a rollout. `undo` takes a Revision's number, or else finds the last one that worked.
Result<> undo_rollout(Transaction& transaction, const Workload& workload, std::optional<std::int64_t> number);
Result<> pause_rollout(Transaction& transaction, const Workload& workload);
Result<> resume_rollout(Transaction& transaction, const Workload& workload);
enum class Promotion : std::uint8_t { one_step, all_steps };
Result<> promote_rollout(Transaction& transaction, const Workload& workload, Promotion how_far);

}  // namespace drover
