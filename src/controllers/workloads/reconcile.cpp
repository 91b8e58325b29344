#include "controllers/workloads/reconcile.hpp"

#include "cluster/deletion.hpp"
#include "cluster/events.hpp"
#include "controllers/hooks/consulting.hpp"
#include "controllers/workloads/batches.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/revisions.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "controllers/workloads/workload_status.hpp"
#include "lifecycle/state.hpp"
#include "plan/shares.hpp"
#include "reconcile/reconciler.hpp"
#include "scheduler/placer.hpp"
#include "state/dependencies.hpp"
#include "state/indexes/job_queue.hpp"

namespace drover {
namespace {

/// Some plans pass over all of their workload's replicas, as under `per: node` or a time slice, and so many of them
/// cost about as much as one action.
constexpr std::size_t replicas_per_action = 50;

/// Whether the queue is to be offered room before the workload's next plan. A Job must not take again, out of turn,
/// what one of its own replicas has let go of.
bool yields_to_queue(const State& state, const Workload* workload, const Plan& plan) {
  const Job* job = workload == nullptr ? nullptr : state.job_of(*workload);
  if (job == nullptr || job->status.has_ended() || job->meta.is_being_deleted()) return false;
  const bool has_let_go = !plan.finished_stops.empty() || !plan.removals.empty();
  return plan.ends_turn || (has_let_go && state.index<JobQueueIndex>().size() > (is_in_queue(*job) ? 1U : 0U));
}

/// Returns the last plan. Unless the budget ran out, it has no actions.
template <class MakePlan>
Plan run_plans(Transaction& transaction, const Workload* workload, std::size_t budget, Reconciled& result,
               MakePlan make_plan) {
  for (std::size_t spent = 0;;) {
    Plan plan = make_plan();
    carry_out(transaction, plan, workload, result.summary);
    if (workload != nullptr) {
      if (!same(plan.failures, workload->status.failures))
        transaction.edit(*workload, [&](Workload& next) { next.status.failures = plan.failures; });
      workload = transaction.state().get<Workload>(workload->meta.ns, workload->meta.name);
    }
    // New replicas are placed in the turn that made them, so that each is stored once.
    const bool has_only_made = spent == 0 && plan.actions() == plan.starts.size();
    spent += plan.actions();
    if (workload != nullptr) spent += transaction.state().replicas_of(*workload).all.size() / replicas_per_action;
    result.has_yielded =
        plan.actions() > 0 && budget != no_budget && yields_to_queue(transaction.state(), workload, plan);
    result.unfinished = plan.actions() > 0 && ((spent >= budget && !has_only_made) || result.has_yielded);
    if (plan.actions() > 0 && !result.unfinished) continue;
    result.look_again = plan.look_again;
    result.summary.blocked_reasons = plan.blocked_reasons;
    return plan;
  }
}

/// Whether a later step did away with a replica for which an earlier one had seized.
bool has_seized_in_vain(const State& state, const Workload& workload, const Summary& summary) {
  if (summary.seizures.empty()) return false;
  std::set<std::string_view> awaited;
  for (const Replica* claimant : state.replicas_of(workload).reserved)
    awaited.insert(claimant->spec.reservation->awaits.begin(), claimant->spec.reservation->awaits.end());
  return std::ranges::any_of(summary.seizures, [&](const Summary::Seized& seized) {
    const auto* victim = state.get<Replica>(seized.ns, seized.name);
    return victim != nullptr && is_exiting(*victim) && !awaited.contains(qualified(seized.ns, seized.name));
  });
}

/// For a plan that has put off its seizing. The wait is no lack of room, and ends by itself.
void await_victims_hooks(Transaction& transaction, const Consultation& consultation, Plan& plan, Reconciled& result) {
  if (!consultation.until) return;
  consultation.ask(transaction);
  std::erase_if(plan.blocked_reasons,
                [](const BlockedReason& reason) { return reason.cause == BlockedCause::no_room; });
  plan.blocked_reasons.push_back(
      {BlockedCause::seizing, "The hooks of its victims are asked which replicas go.", false});
  plan.look_again_by(*consultation.until);
  result.look_again = plan.look_again;
  result.summary.blocked_reasons = plan.blocked_reasons;
}

void write_status(Transaction& transaction, const Workload& workload, const Plan& plan, Summary& summary) {
  const ReplicaGroup& group = transaction.state().replicas_of(workload);
  const WorkloadStatus status = status_after(transaction.state(), workload, plan, transaction.now());
  summary.desired = status.desired;
  summary.bounded = workload.spec.has_many_shares() ? workload.spec.desired(status.desired)
                                                    : Shares(transaction.state(), workload).all().at("").wanted;
  summary.placed = status.placed;
  summary.ready = status.ready;
  summary.outdated = group.serving() - status.updated;

  const Condition* stalled = status.holds("Stalled");
  const Condition* before = workload.status.holds("Stalled");
  // A Stack is stopped on purpose, which is worth no warning.
  if (stalled != nullptr && !is_stopped(transaction.state(), workload) &&
      (before == nullptr || before->reason != stalled->reason)) {
    record_event(transaction, workload, Severity::warning, stalled->reason, stalled->message);
  }
  if (!same(status, workload.status)) transaction.edit(workload, [&](Workload& next) { next.status = status; });
}

}  // namespace

Plan plan_workload(const State& state, const Workload& workload, Time now, Seizing seizing) {
  return reconcile_workload(state, workload, now, Placer::make, seizing);
}

void rebalance_workload(Transaction& transaction, Rebalancer& rebalancer, const Workload& workload,
                        std::vector<Summary>& summaries, const Strings& chosen) {
  const Plan plan = rebalancer.plan(workload, transaction.now(), chosen);
  Summary summary{.ns = workload.meta.ns, .name = workload.meta.name, .blocked_reasons = plan.blocked_reasons};
  carry_out(transaction, plan, &workload, summary);
  record_actions(transaction, workload, summary);
  if (!summary.moves.empty() || !summary.blocked_reasons.empty()) summaries.push_back(std::move(summary));
}

std::vector<Summary> rebalance(Transaction& transaction) {
  Rebalancer rebalancer(transaction.state());
  std::vector<Summary> summaries;
  for (const ObjectPtr& workload : transaction.state().list(Workload::info()))
    rebalance_workload(transaction, rebalancer, *workload->as<Workload>(), summaries);
  return summaries;
}

Reconciled reconcile(Transaction& transaction, const std::string& ns, const std::string& name, std::size_t budget,
                     Seizing seizing, VictimsHooks hooks) {
  const State& state = transaction.state();
  Reconciled result{{ns, name}};
  if (name.empty()) {
    run_plans(transaction, nullptr, budget, result,
              [&] { return reconcile_orphans(state, ns, transaction.now(), Placer::make); });
    result.unfinished |= finish_namespace(transaction, ns, budget);
    return result;
  }
  const auto latest = [&] { return state.get<Workload>(ns, name); };
  if (latest() == nullptr) return result;

  observe_changes(transaction, *latest());
  const auto run = [&](Seizing how) {
    return run_plans(transaction, latest(), budget, result,
                     [&] { return plan_workload(state, *latest(), transaction.now(), how); });
  };
  const std::size_t mark = transaction.mark();
  const auto start_over = [&] {
    transaction.roll_back_to(mark);
    return std::exchange(result, {{ns, name}}).summary.seizures;
  };
  const auto run_without_waste = [&] {
    Plan plan = run(seizing);
    if (!has_seized_in_vain(state, *latest(), result.summary)) return plan;
    start_over();
    run(Seizing::put_off);
    return run(seizing);
  };
  Plan last = run_without_waste();
  if (hooks == VictimsHooks::asked && has_hooked_victim(state, result.summary.seizures)) {
    const std::vector<Summary::Seized> seizures = start_over();
    const Consultation consultation = consult_about(state, *latest(), seizures, transaction.now());
    last = consultation.until ? run(Seizing::put_off) : run_without_waste();
    await_victims_hooks(transaction, consultation, last, result);
  }
  const Workload& workload = *latest();
  record_actions(transaction, workload, result.summary);
  if (workload.meta.is_being_deleted() && state.replicas_of(workload).empty()) {
    finish_deletion(transaction, workload);
  } else {
    prune_batches(transaction, workload);
    prune_revisions(transaction, workload);
    write_status(transaction, workload, last, result.summary);
  }
  return result;
}

}  // namespace drover
