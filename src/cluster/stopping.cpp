#include "cluster/stopping.hpp"

#include <algorithm>

#include "cluster/volumes/provisional_volumes.hpp"
#include "state/tenancy.hpp"
#include "state/traffic.hpp"

namespace drover {

void begin_stop(Transaction& transaction, const Replica& replica, const StopReason& reason,
                const StopOptions& options) {
  const State& state = transaction.state();
  // An earlier action of the same plan may have changed the replica.
  const auto* latest = state.get<Replica>(replica.meta.ns, replica.meta.name);
  if (latest == nullptr || latest->meta.uid != replica.meta.uid) return;
  const bool is_kept = options.remains == Remains::kept;
  if (!latest->is_assigned() || (latest->is_idle() && !is_kept && state.node(latest->spec.node)->node->is_lost()))
    return erase_replica(transaction, *latest);
  if (latest->meta.is_being_deleted() || (is_kept && latest->is_stopping())) return;
  if (is_kept && !is_started(*latest)) return cancel_start(transaction, *latest);

  transition(transaction, *latest,
             lifecycle::BeginStop{
                 .reason = reason,
                 .policy = within_stop_time(state, *latest, options.policy.value_or(state.terms_of(*latest).stop)),
                 .has_traffic = reason.cause != StopCause::removed_by_docker && is_in_traffic(state, *latest),
                 .replace = options.replace,
                 .remains = options.remains,
                 .now = transaction.now()});
}

bool replace_failed_replicas(Transaction& transaction, const Workload& workload) {
  // A rollout that such a replica has failed is for `rollout resume` or `undo` to take further.
  if (workload.status.rollout.is_under_way()) return false;
  std::vector<const Replica*> failed;
  std::ranges::copy_if(
      transaction.state().replicas_of(workload).troubled, std::back_inserter(failed),
      [](const Replica* replica) { return !replica->is_stopping() && replica->status.has_failed_container(); });
  for (const Replica* replica : failed) begin_stop(transaction, *replica, StopCause::failed_and_reapplied);
  return !failed.empty();
}

void seize(Transaction& transaction, const Replica& victim, std::string_view claimant) {
  const State& state = transaction.state();
  const Workload* owner = state.owner_of(victim);
  const bool comes_back = state.terms_of(victim).on_seize == OnSeize::come_back;
  // Nothing replaces a container from `docker run`, so it is the same one that comes back.
  const bool is_kept = comes_back && victim.spec.manual;
  if (is_kept && !victim.is_assigned()) return cancel_reservation(transaction, victim);
  begin_stop(transaction, victim, {StopCause::seized, std::string(claimant)},
             {.remains = is_kept || victim.spec.run ? Remains::kept : Remains::removed});
  if (is_kept) transition(transaction, victim, lifecycle::OrderStart{});
  if (owner != nullptr && owner->spec.is_elastic)
    transaction.edit(*owner, [&](Workload& next) { next.status.gave_back = transaction.now(); });
  if (!comes_back && owner != nullptr && victim.spec.replaces.empty())
    lower_count(transaction, *owner, victim.spec.share, 1);
}

void cancel_reservation(Transaction& transaction, const Replica& replica) {
  if (!replica.is_assigned()) {
    if (!replica.spec.replaces.empty()) return erase_replica(transaction, replica);
    give_up_volumes(transaction, replica);
  }
  transition(transaction, replica, lifecycle::CancelReservation{});
}

void cancel_start(Transaction& transaction, const Replica& replica) {
  if (is_in<lifecycle::Reserved>(replica) && replica.is_assigned()) cancel_reservation(transaction, replica);
  if (replica.spec.start && is_in<lifecycle::Reserved, lifecycle::Stopping, lifecycle::Stopped>(replica))
    transition(transaction, replica, lifecycle::CancelStart{});
}

void set_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t count) {
  if (const Batch* batch = transaction.state().batch_of(workload, share)) {
    transaction.edit(*batch, [&](Batch& next) { next.spec.replicas = count; });
    return;
  }
  transaction.edit(workload, [&](Workload& next) {
    next.spec.replicas = Count{count};
    // The template is the same, and this may be in the middle of the workload's own reconciling.
    if (next.status.observed_generation == next.meta.generation++)
      next.status.observed_generation = next.meta.generation;
  });
}

void lower_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t by) {
  const State& state = transaction.state();
  const WorkloadSpec& spec = state.get<Workload>(workload.meta.ns, workload.meta.name)->spec;
  const Batch* batch = state.batch_of(workload, share);
  // With bounds alone, the count is what there is.
  if (spec.is_manual() || (batch == nullptr && !spec.replicas && (spec.at_least || spec.at_most))) return;
  set_count(transaction, workload, share,
            std::max<std::int64_t>((batch == nullptr ? spec.unbounded(0) : batch->spec.replicas) - by, 0));
}

}  // namespace drover
