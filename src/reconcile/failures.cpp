#include "reconcile/steps.hpp"
#include "state/volume_location.hpp"

namespace drover {
namespace {

constexpr std::size_t most_failures = 16;
constexpr Duration failure_memory = 10min;
constexpr Duration first_move_delay = 1s;
constexpr Duration longest_move_delay = 5min;

Time next_move_time(const std::vector<NodeFailure>& failures) {
  if (failures.empty()) return {};
  std::int64_t moves = 0;
  for (const NodeFailure& failure : failures) moves += failure.count;
  return failures.back().last + back_off(first_move_delay, moves - 1, longest_move_delay);
}

bool could_not_start(const Replica& replica) {
  return replica.status.phase == Phase::failed && !replica.status.has_failed_container() && !replica.is_stopping();
}

bool has_own_data(const State& state, const Replica& replica) {
  return !std::ranges::all_of(state.volumes_of_identity(replica.meta.ns, replica.spec.identity_slot),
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

void record_failure(std::vector<NodeFailure>& failures, NodeFailure failure) {
  if (const auto earlier = std::ranges::find(failures, failure.node, &NodeFailure::node); earlier != failures.end()) {
    failure.count += earlier->count;
    failures.erase(earlier);
  }
  if (failures.size() == most_failures) failures.erase(failures.begin());
  failures.push_back(std::move(failure));
}

std::vector<NodeFailure> recent_failures(const Workload& workload, Time now) {
  // They are forgotten together, or the delay would shrink again while the failures go on.
  const std::vector<NodeFailure>& failures = workload.status.failures;
  return !failures.empty() && failures.back().last + failure_memory > now ? failures : std::vector<NodeFailure>();
}

void move_failed(WorkloadPlanning& planning) {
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

  Placer placer(planning.state, planning.group, &workload, failures);
  const std::vector<const Replica*> sharers = failed_sharers_of(planning.state, first);
  Placer::Ask ask = planning.ask_like(first, std::ssize(failed));
  ask.leaving = failed;
  ask.leaving.insert(ask.leaving.end(), sharers.begin(), sharers.end());
  Strings nodes = placer.place(ask).nodes;
  // One that stayed would keep the volume that they share where it is.
  if (nodes.size() < failed.size() && !planning.state.revision_of(first).needs.volumes.empty()) nodes.clear();
  for (std::size_t i = 0; i < nodes.size() && !placer.ranking().has_failed_on(nodes[i]); ++i) {
    // A successor's place is kept by its predecessor.
    plan.stops.push_back({failed[i], StopCause::start_failed, failed[i]->spec.replaces.empty()});
  }
  if (plan.stops.empty()) return;
  for (const Replica* sharer : sharers)
    plan.stops.push_back({sharer, StopCause::start_failed, sharer->spec.replaces.empty()});
  plan.failures = std::move(failures);
}

}  // namespace drover
