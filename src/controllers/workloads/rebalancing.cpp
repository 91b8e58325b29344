#include "controllers/workloads/rebalancing.hpp"

#include <set>

#include "base/waiting.hpp"
#include "base/yielder.hpp"
#include "cluster/transaction.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"

namespace drover {
namespace {

/// Which of the replicas on the nodes that some are to leave should move. Nothing if there is no choice.
std::optional<VictimChoice> question_before_moving(const State& state, Rebalancer trial, const Workload& workload,
                                                   Time now) {
  const Plan plan = trial.plan(workload, now);
  std::set<std::string_view> left;
  for (const Plan::Start& start : plan.starts)
    left.insert(state.get<Replica>(workload.meta.ns, start.replaces)->spec.node);
  std::vector<const Replica*> candidates = in_victim_order(state, workload);
  std::erase_if(candidates, [&](const Replica* replica) { return !left.contains(replica->spec.node); });
  if (std::min(candidates.size(), most_victim_candidates) <= plan.starts.size()) return std::nullopt;
  return question_about(VictimOccasion::rebalance, candidates, std::ssize(plan.starts), now);
}

/// The moves of one workload are good by themselves, so each has a transaction of its own.
Result<> move_replicas(Cluster& cluster, Rebalancer& rebalancer, const Object& listed, const Strings& chosen,
                       std::vector<Summary>& plans) {
  const auto* workload = cluster.state().get<Workload>(listed.meta.ns, listed.meta.name);
  if (workload == nullptr) return {};
  Transaction transaction(cluster);
  rebalance_workload(transaction, rebalancer, *workload, plans, chosen);
  return transaction.commit();
}

}  // namespace

Task<Result<std::vector<Summary>>> rebalance_in_slices(Cluster& cluster, const VictimHooks& hooks) {
  Rebalancer rebalancer(cluster.state());
  std::vector<Summary> plans;
  Result<> outcome;
  const auto move_after_asking = [&](ObjectPtr workload, VictimChoice question) -> Task<> {
    const Strings chosen = co_await hooks.choose(workload, std::move(question));
    if (outcome) outcome = move_replicas(cluster, rebalancer, *workload, chosen, plans);
  };

  // The hooks are asked side by side, once the other workloads have moved, so that a slow one holds up only its own.
  std::vector<Task<>> asking;
  Yielder yielder(cluster.loop());
  for (const ObjectPtr& listed : cluster.state().list(Workload::info())) {
    if (yielder.is_due()) co_await yielder.rest();
    const ObjectPtr latest = cluster.state().find(Workload::info(), listed->meta.ns, listed->meta.name);
    if (!latest) continue;
    const Workload& workload = *latest->as<Workload>();
    std::optional<VictimChoice> question;
    if (!workload.spec.victims.hook.empty())
      question = question_before_moving(cluster.state(), rebalancer, workload, cluster.loop().now());
    if (question) {
      asking.push_back(move_after_asking(latest, std::move(*question)));
    } else {
      CO_TRY(move_replicas(cluster, rebalancer, workload, {}, plans));
    }
  }
  co_await all_of(std::move(asking));
  CO_TRY(outcome);
  co_return plans;
}

}  // namespace drover
