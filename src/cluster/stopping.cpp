#include "cluster/stopping.hpp"

#include <algorithm>

#include "cluster/deletion.hpp"
#include "cluster/provisional_volumes.hpp"
#include "state/tenancy.hpp"
#include "state/traffic.hpp"

namespace drover {
namespace {

Stop first_step(const Replica& replica, StopPolicy policy, bool has_traffic, Time now) {
  const bool has_exited = replica.is_idle() || replica.spec.claim;
  if (has_exited || std::ranges::all_of(replica.status.containers, &std::string::empty, &ContainerStatus::id))
    policy.hook.clear();
  // The wait is for those that may be serving someone.
  if (replica.status.phase != Phase::running) policy.wait = 0s;
  Stop stop{.until = now + policy.wait, .policy = policy, .has_exited = has_exited};
  stop.step = stop.step_after_traffic();
  if (has_traffic) std::tie(stop.step, stop.until) = std::pair(StopStep::leaving_traffic, now + traffic_patience);
  return stop;
}

}  // namespace

void begin_stop(Transaction& transaction, const Replica& replica, std::string_view reason, const StopOptions& options) {
  const State& state = transaction.state();
  const bool is_kept = options.remains == Remains::kept;
  if (!replica.is_assigned() || (replica.is_idle() && !is_kept && state.node(replica.spec.node)->node->is_lost()))
    return finish_deletion(transaction, replica);
  if (replica.meta.is_being_deleted() || (is_kept && replica.is_stopping())) return;
  if (is_kept && (replica.is_idle() || replica.spec.claim)) return cancel_start(transaction, replica);

  const StopPolicy policy = within_stop_time(state, replica, options.policy.value_or(state.terms_of(replica).stop));
  const bool has_traffic = reason != removed_by_docker && is_in_traffic(state, replica);
  transaction.edit(replica, [&](Replica& stopping) {
    Stop& stop = stopping.spec.stop
                     ? *stopping.spec.stop
                     : stopping.spec.stop.emplace(first_step(replica, policy, has_traffic, transaction.now()));
    stop.reason = reason;
    stop.replace = options.replace;
    stop.remains = options.remains;
    if (!is_kept) stopping.meta.deleted = transaction.now();
    stopping.spec.state = DesiredState::stopped;
    stopping.spec.claim.reset();
    stopping.spec.start.reset();
    stopping.spec.slice_ends = {};
    if (stopping.status.phase == Phase::succeeded) note_success(stopping);
    if (stopping.spec.run && stopping.spec.run->message.empty() && stopping.spec.run->outcome == RunOutcome::none)
      stopping.spec.run->message = reason;
    stopping.status.ready = false;
    if (stopping.is_lost()) return;
    stopping.status.phase = Phase::stopping;
    stopping.status.reason = stopping.status.message = "";
  });
}

bool replace_failed_replicas(Transaction& transaction, const Workload& workload) {
  // A rollout that such a replica has failed is for `rollout resume` or `undo` to take further.
  if (workload.status.rollout.is_under_way()) return false;
  std::vector<const Replica*> failed;
  std::ranges::copy_if(
      transaction.state().replicas_of(workload).troubled, std::back_inserter(failed),
      [](const Replica* replica) { return !replica->is_stopping() && replica->status.has_failed_container(); });
  for (const Replica* replica : failed) begin_stop(transaction, *replica, "it had failed, and was applied again");
  return !failed.empty();
}

void seize(Transaction& transaction, const Replica& victim, std::string_view claimant) {
  const State& state = transaction.state();
  const Workload* owner = state.owner_of(victim);
  const bool comes_back = state.terms_of(victim).on_seize == OnSeize::come_back;
  // Nothing replaces a container from `docker run`, so it is the same one that comes back.
  const bool is_kept = comes_back && victim.spec.manual;
  if (is_kept && !victim.is_assigned()) return withdraw_claim(transaction, victim);
  begin_stop(transaction, victim, fmt::format("seized by {}", claimant),
             {.remains = is_kept || victim.spec.run ? Remains::kept : Remains::removed});
  if (is_kept) transaction.edit(victim, order_start);
  if (!comes_back && owner != nullptr && victim.spec.replaces.empty())
    lower_count(transaction, *owner, victim.spec.share, 1);
}

void withdraw_claim(Transaction& transaction, const Replica& claimant) {
  if (claimant.is_assigned()) {
    transaction.edit(claimant, [](Replica& idle) {
      idle.spec.claim.reset();
      idle.spec.state = DesiredState::stopped;
      idle.status.phase = Phase::stopped;
    });
  } else if (claimant.spec.replaces.empty()) {
    give_up_volumes(transaction, claimant);
    transaction.edit(claimant, [](Replica& pending) {
      pending.spec.claim.reset();
      pending.spec.node.clear();
      pending.spec.gpus.clear();
      pending.spec.address = {};
      pending.spec.networks.reset();
      pending.status = {};
    });
  } else {
    finish_deletion(transaction, claimant);
  }
}

void note_success(Replica& replica) {
  if (replica.spec.run && replica.spec.run->outcome == RunOutcome::none)
    replica.spec.run.emplace({replica.spec.run->index, RunOutcome::succeeded});
}

void order_start(Replica& replica) {
  const std::vector<ContainerStatus>& containers = replica.status.containers;
  replica.spec.start.emplace({replica.status.starts + 1, containers.empty() ? Time() : containers.front().started});
}

void cancel_start(Transaction& transaction, const Replica& replica) {
  if (replica.spec.claim && replica.is_assigned()) withdraw_claim(transaction, replica);
  if (replica.spec.start && (replica.spec.claim || replica.spec.state == DesiredState::stopped))
    transaction.edit(replica, [](Replica& next) { next.spec.start.reset(); });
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
