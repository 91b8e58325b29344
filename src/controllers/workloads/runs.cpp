#include "controllers/workloads/runs.hpp"

#include <algorithm>

#include "controllers/workloads/jobs.hpp"
#include "lifecycle/state.hpp"
#include "model/job_progress.hpp"

namespace drover {
namespace {

/// Empty if the other ranks have no way to reach rank 0.
std::string address_of_master(const State& state, const Job& job, const std::vector<const Replica*>& ranks) {
  const auto found = std::ranges::find(ranks, 0, [](const Replica* rank) { return rank->spec.run->index; });
  if (!job.spec.nodes || found == ranks.end()) return "";
  const Replica& master = **found;
  if (master.spec.address) return master.spec.address.text();
  if (ranks.size() == 1) return "127.0.0.1";
  return job.spec.replica_template.network_mode() == "host" ? state.node(master.spec.node)->node->status.address : "";
}

}  // namespace

void begin_runs(Transaction& transaction, const Plan& plan, const Workload& workload) {
  const State& state = transaction.state();
  if (!workload.spec.is_job() || (plan.placements.empty() && plan.freed_reservations.empty())) return;
  const Job* job = state.job_of(workload);
  if (job == nullptr) return;
  std::vector<const Replica*> started;
  const auto consider = [&](const Replica& planned) {
    const auto* latest = state.get<Replica>(planned.meta.ns, planned.meta.name);
    if (latest != nullptr && is_started(*latest)) started.push_back(latest);
  };
  for (const Plan::Placement& placement : plan.placements) consider(*placement.replica);
  for (const Replica* replica : plan.freed_reservations) consider(*replica);

  JobProgress progress(*job, transaction.now());
  const std::string master = address_of_master(state, *job, started);
  for (const Replica* replica : started) {
    transaction.edit(*replica, [&](Replica& next) {
      next.spec.run->started = transaction.now();
      next.spec.run->restarts = progress.count_start(next.spec.run->index);
      next.spec.run->master = master;
    });
  }
  if (!job->status.has_ended()) set_job_status(transaction, *job, progress.status);
}

}  // namespace drover
