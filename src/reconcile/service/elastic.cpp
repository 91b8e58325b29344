#include "reconcile/service/elastic.hpp"

#include <algorithm>

#include "plan/quota.hpp"
#include "reconcile/service/relocation.hpp"
#include "reconcile/service/scale_up.hpp"
#include "state/indexes/volumes.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

/// Replicas that do not work must not fill the cluster, and a rollout counts on the room that it frees.
bool is_at_rest(const ServicePlanning& planning) {
  const Workload& pool = planning.workload;
  const ReplicaGroup& group = planning.group;
  const bool has_trouble =
      std::ranges::any_of(group.troubled, [](const Replica* replica) { return !replica->is_stopping(); });
  return !has_trouble && group.pending.empty() && group.successors.empty() && !pool.status.rollout.is_under_way() &&
         !planning.rollout_state.holds_back_new && planning.shares.heads() >= planning.shares.wanted();
}

}  // namespace

void shed_spare(ServicePlanning& planning, void (*place_waiting)(ServicePlanning&)) {
  const WorkloadSpec& spec = planning.workload.spec;
  if (!spec.is_elastic) return;
  const std::int64_t spare = std::min(planning.shares.heads() - spec.at_least.value_or(0), largest_step);
  if (spare <= 0) return;
  Plan& plan = planning.plan;
  const auto drop = [&](const Replica* replica, StopCause cause) {
    if (std::ssize(plan.stops) < spare && replica->spec.replaces.empty()) plan.stops.push_back({replica, cause});
  };

  if (!planning.group.pending.empty() && !planning.rollout_state.holds_back_new) {
    const Seizing usual = std::exchange(planning.seizing, Seizing::put_off);
    place_waiting(planning);
    planning.seizing = usual;
    if (plan.actions() > 0) return;
    for (const Replica* replica : planning.group.pending) drop(replica, StopCause::scaled_down);
  }
  if (plan.actions() > 0 || !may_have_to_move(planning)) return;
  std::int64_t above_floor = planning.group.ready - planning.floor;
  for (const Replica* replica : planning.group.all) {
    if (replica->is_stopping() || !replica->is_placed() || planning.group.has_successor(*replica)) continue;
    const std::optional<ReplacementCause> cause = cause_to_move(planning, *replica);
    if (cause && (!replica->is_ready() || above_floor-- > 0)) drop(replica, stop_cause(*cause));
  }
}

Plan plan_growth(Planning common, const Growth& growth) {
  ServicePlanning planning(std::move(common));
  const Workload& pool = planning.workload;
  if (is_stopped(planning.state, pool) || !is_at_rest(planning)) return {};
  const Share& share = planning.shares.all().at("");
  const std::int64_t count =
      std::min({growth.count, planning.shares.room_in(share) - share.done,
                store_headroom(planning.state, planning.revision).replicas,
                quota_headroom(planning.state, planning.revision, growth.kept_in_quota).replicas});

  const std::unique_ptr<Scheduler> scheduler = planning.scheduler();
  const auto start = [&](std::int64_t wanted, const std::string& identity_slot) {
    if (wanted <= 0) return;
    PlacementRequest request = planning.request("", wanted);
    request.identity_slot = identity_slot;
    request.most_from_pool = growth.most_from_pool;
    if (growth.most_from_pool) request.takes_spare_at = planning.now;
    PlacementResult outcome = scheduler->place(request);
    for (std::size_t i = 0; i < outcome.nodes.size(); ++i)
      planning.plan.starts.push_back(
          {.node = outcome.nodes[i], .identity_slot = identity_slot, .awaits = std::move(outcome.awaited[i])});
  };
  // Data that earlier replicas left is taken up first, or each regrowth would leave more of it behind.
  for (const Volume* volume : vacant_identities(planning))
    start(std::min<std::int64_t>(count - std::ssize(planning.plan.starts), 1), volume->status.identity_slot);
  const bool hands_on_data = share.handing_on_data > 0;
  if (!hands_on_data) start(count - std::ssize(planning.plan.starts), "");
  return std::move(planning.plan);
}

}  // namespace drover
