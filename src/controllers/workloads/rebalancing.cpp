#include "controllers/workloads/rebalancing.hpp"

#include "base/yielder.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "scheduler/rebalance.hpp"

namespace drover {

Task<Result<std::vector<Summary>>> rebalance_in_slices(Cluster& cluster) {
  // Each workload's moves are good by themselves, so each has a transaction of its own.
  Rebalancer rebalancer(cluster.state());
  std::vector<Summary> plans;
  Yielder yielder(cluster.loop());
  for (const ObjectPtr& listed : cluster.state().list(Workload::info())) {
    if (yielder.is_due()) co_await yielder.rest();
    const auto* workload = cluster.state().get<Workload>(listed->meta.ns, listed->meta.name);
    if (workload == nullptr) continue;
    Transaction transaction(cluster);
    rebalance_workload(transaction, rebalancer, *workload, plans);
    CO_TRY(transaction.commit());
  }
  co_return plans;
}

}  // namespace drover
