#include "reconcile/job/gang.hpp"

#include <algorithm>

#include "lifecycle/state.hpp"

namespace drover {
namespace {

/// True if every rank that has yet to succeed has a replica, and all have come equally far.
bool is_gang_whole(const ReplicaGroup& group, const JobStatus& status) {
  const auto is_all_or_none = [&](const ReplicaSet& some) {
    return some.empty() || std::ssize(some) == group.active();
  };
  const bool has_lost_a_peer =
      !std::ranges::all_of(group.lost, &Replica::is_stopping) &&
      std::ranges::any_of(group.troubled, [](const Replica* rank) { return is_in<lifecycle::Failed>(*rank); });
  return group.active() == std::ssize(status.open) && is_all_or_none(group.pending) && is_all_or_none(group.reserved) &&
         !has_lost_a_peer;
}

}  // namespace

void stop_broken_gang(Planning& planning) {
  const Job& job = *planning.state.job_of(*planning.owner);
  if (!job.spec.nodes || job.status.has_ended() || is_gang_whole(planning.group, job.status)) return;
  for (const Replica* rank : planning.group.all) {
    if (!rank->is_stopping()) planning.plan.stops.push_back({rank, StopCause::gang_broken, false, Remains::kept});
  }
}

void share_gang_victims(Planning& planning) {
  if (!planning.state.job_of(*planning.owner)->spec.nodes) return;
  ReplicaSet awaited;
  for (const Plan::Placement& placement : planning.plan.placements)
    awaited.insert(placement.awaits.begin(), placement.awaits.end());
  for (Plan::Placement& placement : planning.plan.placements) placement.awaits.assign(awaited.begin(), awaited.end());
}

}  // namespace drover
