#include "reconcile/service/failed_starts.hpp"

#include "lifecycle/state.hpp"
#include "plan/node_failures.hpp"
#include "state/indexes/volumes.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

constexpr Duration first_move_delay = 1s;
constexpr Duration longest_move_delay = 5min;

Time next_move_time(const std::vector<NodeFailure>& failures) {
  if (failures.empty()) return {};
  std::int64_t moves = 0;
  for (const NodeFailure& failure : failures) moves += failure.count;
  return failures.back().last + back_off(first_move_delay, moves - 1, longest_move_delay);
}

bool could_not_start(const Replica& replica) {
  return is_in<lifecycle::Failed>(replica) && !replica.status.has_failed_container();
}

bool has_own_data(const State& state, const Replica& replica) {
  return !std::ranges::all_of(state.index<VolumeIndex>().of_identity(replica.meta.ns, replica.spec.identity_slot),
                              [&](const Volume* volume) { return is_unmade(state, *volume); });
}

/// Other workloads' replicas that could not start either, and would keep the replica's unmade volumes on its node.
std::vector<const Replica*> failed_sharers_of(const State& state, const Replica& replica) {
  std::vector<const Replica*> sharers;
  for (const Volume* volume : volumes_of(state, replica)) {
    if (!is_unmade(state, *volume)) continue;
    std::ranges::copy_if(live_users_of(state, *volume), std::back_inserter(sharers), [&](const Replica* user) {
      const Workload* owner = state.owner_of(*user);
      return owner != nullptr && owner != state.owner_of(replica) && owner->spec.mode == Mode::managed &&
             could_not_start(*user) && !has_own_data(state, *user) && std::ranges::count(sharers, user) == 0;
    });
  }
  return sharers;
}

}  // namespace

void move_failed(ServicePlanning& planning) {
  const Workload& workload = planning.workload;
  Plan& plan = planning.plan;
  std::vector<const Replica*> failed;
  std::ranges::copy_if(planning.group.troubled, std::back_inserter(failed), [&](const Replica* replica) {
    return could_not_start(*replica) && replica->spec.revision == revision_after(planning.state, workload, *replica) &&
           !has_own_data(planning.state, *replica);
  });
  if (failed.empty()) return;
  if (const Time due = next_move_time(plan.failures); due > planning.now) return plan.look_again_by(due);
  if (!plan.failures.empty()) plan.look_again_by(plan.failures.back().last + failure_memory);

  // One node's replicas at a time: the node is what is being judged.
  std::vector<NodeFailure> failures = plan.failures;
  const Replica& first = *failed.front();
  record_failure(failures, {first.spec.node, 1, planning.now, first.status.message});
  std::erase_if(failed, [&](const Replica* replica) {
    return replica->spec.node != first.spec.node || replica->batch() != first.batch() ||
           replica->spec.revision != first.spec.revision;
  });

  const std::unique_ptr<Scheduler> scheduler = planning.scheduler(failures);
  const std::vector<const Replica*> sharers = failed_sharers_of(planning.state, first);
  PlacementRequest request = planning.request_like(first, std::ssize(failed));
  request.leaving = failed;
  request.takes_spare_at = planning.takes_spare_at();
  request.leaving.insert(request.leaving.end(), sharers.begin(), sharers.end());
  Strings nodes = scheduler->place(request).nodes;
  // A replica that stayed would keep the volume that they share where it is.
  if (nodes.size() < failed.size() && !planning.state.revision_of(first).needs.volumes.empty()) nodes.clear();
  for (std::size_t i = 0; i < nodes.size() && !has_failed_on(failures, nodes[i]); ++i) {
    // A successor's place is kept by its predecessor.
    plan.stops.push_back({failed[i], StopCause::start_failed, failed[i]->spec.replaces.empty()});
  }
  if (plan.stops.empty()) return;
  for (const Replica* sharer : sharers)
    plan.stops.push_back({sharer, StopCause::start_failed, sharer->spec.replaces.empty()});
  plan.failures = std::move(failures);
}

}  // namespace drover
