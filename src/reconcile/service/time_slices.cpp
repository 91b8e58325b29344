#include "reconcile/service/time_slices.hpp"

#include <algorithm>

namespace drover {
namespace {

using Clocks = std::map<Time, std::int64_t>;

bool take(Clocks& clocks, Time ends) {
  if (!clocks.contains(ends)) return false;
  add_to_tally(clocks, ends, Sign::out);
  return true;
}

/// The clocks belong to the share and not to its replicas, so that a replacement does not restart one.
void keep_time_slices_of(ServicePlanning& planning, const std::string& share, const SchedulingTerms& terms,
                         const std::vector<SliceDeadline>& stored) {
  if (terms.time_slice == 0s && stored.empty()) return;
  Plan& plan = planning.plan;
  Clocks unheld;
  for (const SliceDeadline& clock : terms.time_slice > 0s ? stored : std::vector<SliceDeadline>())
    unheld[clock.ends] += clock.count;

  Clocks running;
  const auto hold = [&](const Replica& replica, Time ends) {
    if (ends != Time()) ++running[ends];
    if (ends != Time() && ends <= planning.now)
      return plan.stops.push_back({&replica, StopCause::slice_over, false, terms.after_slice});
    if (ends != replica.spec.slice_ends) plan.slice_ends.emplace_back(&replica, ends);
  };
  std::vector<const Replica*> without;
  for (const Replica* replica : planning.group.all) {
    if (replica->is_stopping() || !replica->spec.replaces.empty() || planning.shares.name_of(*replica) != share)
      continue;
    if (std::ssize(plan.stops) >= largest_step) {
      // Only the clocks of those that this step stops go. The next step sees to the rest.
      Plan::SliceClocks part{share};
      for (const auto& [ends, count] : running) (ends <= planning.now ? part.expired : unheld[ends]) += count;
      for (const auto& [ends, count] : unheld) part.clocks.push_back({ends, count});
      if (part.expired > 0) plan.slice_clocks.push_back(std::move(part));
      return;
    }
    if (take(unheld, replica->spec.slice_ends)) {
      hold(*replica, replica->spec.slice_ends);
    } else {
      without.push_back(replica);
    }
  }
  for (const Replica* replica : without) {
    if (unheld.empty() && std::ssize(plan.slice_ends) >= largest_step) break;
    // A claimant's containers are those of an earlier run.
    const bool has_begun = terms.time_slice > 0s && !replica->spec.reservation &&
                           std::ranges::any_of(replica->status.containers, [](const ContainerStatus& container) {
                             return container.started != Time();
                           });
    const Time ends = !unheld.empty() ? unheld.begin()->first : has_begun ? planning.now + terms.time_slice : Time();
    take(unheld, ends);
    hold(*replica, ends);
  }

  // The rest are kept for the replacements that are due, and no more.
  const Share& counts = planning.shares.all().at(share);
  for (std::int64_t due = counts.wanted - counts.incumbents; due > 0 && !unheld.empty(); --due) {
    ++running[unheld.begin()->first];
    take(unheld, unheld.begin()->first);
  }
  Plan::SliceClocks next{share};
  for (const auto& [ends, count] : running) {
    if (ends <= planning.now) {
      next.expired += count;
    } else {
      next.clocks.push_back({ends, count});
    }
  }
  if (!next.clocks.empty()) plan.look_again_by(next.clocks.front().ends);
  if (next.expired > 0 || !same(next.clocks, stored)) plan.slice_clocks.push_back(std::move(next));
}

}  // namespace

void keep_time_slices(ServicePlanning& planning) {
  const Workload& workload = planning.workload;
  if (workload.spec.has_many_shares()) return;
  keep_time_slices_of(planning, "", workload.spec, workload.status.clocks);
  for (const Batch* batch : planning.state.batches_of(workload))
    keep_time_slices_of(planning, batch->title(), batch->status.terms, batch->status.clocks);
}

}  // namespace drover
