#include "reconcile/service/planning.hpp"

namespace drover {

ServicePlanning::ServicePlanning(Planning common)
    : Planning(std::move(common)),
      workload(*owner),
      revision(state.revision(workload.meta.ns, workload.status.revision)),
      shares(state, workload),
      floor(state.floor_of(workload)),
      rollout_state(state, workload, shares) {
  if (tally(group.placed_unready_by_revision, workload.status.revision) > 0)
    images_of_unready = ImageFit(state, *revision.revision);
}

std::int64_t ServicePlanning::room_left_in(std::string_view share) const {
  const bool is_apart = workload.spec.has_many_shares() && workload.spec.at_most;
  return shares.room_in(shares.all().find(share)->second) -
         (is_apart ? std::ranges::count(plan.starts, share, &Plan::Start::share) : std::ssize(plan.starts));
}

PlacementRequest ServicePlanning::request(std::string_view share, std::int64_t count) const {
  return {state.revision(workload.meta.ns, state.revision_for(workload, share)), count, {}, where(share)};
}

PlacementRequest ServicePlanning::request_like(const Replica& old, std::int64_t count) const {
  const RevisionView& like = state.revision(workload.meta.ns, revision_after(state, workload, old));
  return {like, count, {}, where(shares.name_of(old))};
}

}  // namespace drover
