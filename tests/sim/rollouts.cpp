// The invariants of rollouts, autoscalers and jobs.

#include "sim/invariants.hpp"
#include "state/indexes/autoscalers.hpp"

namespace drover::sim {
namespace {

std::vector<const Replica*> members_of(const State& state, const Workload& workload) {
  std::vector<const Replica*> found;
  for (const ObjectPtr& object : state.list(Replica::info())) {
    const Replica* replica = object->as<Replica>();
    if (state.owner_of(*replica) == &workload && !replica->is_idle()) found.push_back(replica);
  }
  return found;
}

bool is_new(const State& state, const Workload& workload, const Replica& replica) {
  return replica.spec.revision == state.revision_for(workload, replica.spec.share);
}

}  // namespace

void Invariants::follow_rollout(const Workload& before, const Workload& after) {
  const RolloutStatus& last = before.status.rollout;
  const RolloutStatus& next = after.status.rollout;
  if (last.is_on_trial() && !next.is_under_way())
    ++seen_[fmt::format("{} rollouts", name_of(after.spec.rollout.strategy))];
  if (next.is_rollback) rolled_back_.insert(after.meta.name);
  if (!last.is_rollback && next.is_rollback && next.failure) ++seen_["rollbacks after a failure"];
  if (!last.is_under_way() && next.phase == RolloutPhase::failing && before.status.revision == after.status.revision) {
    ++seen_["failures after a rollout was complete"];
    require(last.watch && world_->loop.now() <= last.watch->until && next.stable == last.previous,
            "a complete rollout fails only within its watch, and towards the revision before", after.meta.name);
  }
  if (!before.status.victims && after.status.victims) ++seen_["questions about victims"];
  const Autoscaler* autoscaler = world_->state()->index<AutoscalerIndex>().of(after.meta.ns, after.meta.name);
  if (autoscaler == nullptr || before.spec.replicas == after.spec.replicas || before.spec.is_auto()) return;
  ++seen_["autoscalings"];
  const std::int64_t count = after.spec.replicas.value_or(Count()).number;
  require(count >= after.spec.within_bounds(autoscaler->spec.min) &&
              count <= after.spec.within_bounds(autoscaler->spec.max),
          "an autoscaled count is within its bounds", after.meta.name);
}

void Invariants::check_new_replica(const State& state, const Workload& owner, const Replica& replica) {
  const RolloutPolicy& policy = owner.spec.rollout;
  const RolloutStatus& rollout = owner.status.rollout;
  const std::vector<const Replica*> members = members_of(state, owner);
  const auto* old = state.get<Replica>(replica.meta.ns, replica.spec.replaces);
  const bool is_update = old != nullptr && replica.spec.cause == ReplacementCause::update;
  if (rollout.is_on_trial() && old != nullptr && !is_update &&
      !state.revision_of(*old).revision->meta.owners->empty()) {
    if (!is_new(state, owner, *old)) ++seen_["replacements from an old revision"];
    require(replica.spec.revision == old->spec.revision, "a replica is replaced from its own revision",
            replica.meta.name);
  }
  if (!is_update || replica.spec.standby) return;
  require(!policy.paused, "a paused rollout starts nothing", owner.meta.name);
  const auto is_extra = [](const Replica* one) {
    return !one->spec.replaces.empty() && one->spec.cause == ReplacementCause::update && !one->is_stopping() &&
           !one->is_lost() && !one->spec.standby;
  };
  require(std::ranges::count_if(members, is_extra) <= policy.surge.at_least_of(owner.status.desired), "surge holds",
          owner.meta.name);
  if (!rollout.is_on_trial() || rollout.step >= std::ssize(policy.steps)) return;
  const auto is_canary = [&](const Replica* one) {
    return is_new(state, owner, *one) && !one->is_stopping() && !one->spec.standby &&
           (one->spec.replaces.empty() || one->spec.cause == ReplacementCause::update);
  };
  require(std::ranges::count_if(members, is_canary) <=
              policy.steps[rollout.step].replicas.at_least_of(owner.status.desired),
          "a canary is no larger than its step", owner.meta.name);
}

void Invariants::check_company(const State& state, const Workload& owner, const Replica& arrived) {
  for (const Replica* other : members_of(state, owner)) {
    if (other == &arrived || other->is_lost() || !other->is_placed()) continue;
    // A replica that was given up while its node was lost may come back beside its successor.
    if (arrived.spec.run && (!other->is_stopping() || other->spec.stop->reason.cause != StopCause::node_lost))
      require(other->spec.run->index != arrived.spec.run->index, "a completion has one replica at a time",
              arrived.meta.name);
    if (const Job* job = state.job_of(owner); job != nullptr && job->spec.nodes && !other->is_stopping())
      require(other->spec.run->started == arrived.spec.run->started, "the ranks of a gang start together",
              arrived.meta.name);
    if (owner.spec.rollout.strategy == Strategy::recreate && is_new(state, owner, arrived) &&
        arrived.status.starts == 0)
      require(is_new(state, owner, *other), "recreate starts none before the old ones have exited", arrived.meta.name);
  }
}

void Invariants::follow_job(const Job& before, const Job& after) {
  const JobStatus& status = after.status;
  require(!before.status.has_ended() || same(before.status, status), "a job's end is final", after.meta.name);
  require(status.succeeded <= after.spec.wanted() && std::ssize(status.open) <= after.spec.at_once() &&
              status.succeeded + status.failed_indexes.size() + std::ssize(status.open) == status.begun,
          "each completion is counted once", after.meta.name);
  if (status.has_ended() && !before.status.has_ended())
    ++seen_[fmt::format("jobs that {}", lowercase(name_of(status.phase)))];
}

void Invariants::follow_run(const Replica& before, const Replica& after) {
  if (after.is_done() && !before.is_done()) ++seen_["replicas that are done"];
  require(!before.spec.is_done || after.is_idle(), "a replica that is done never runs again", after.meta.name);
  if (!after.spec.run) return;
  require(!before.is_idle() || after.is_idle(), "a job's replica runs once", after.meta.name);
  if (!after.is_stopping() || after.spec.stop->reason.cause != StopCause::seized) return;
  if (!before.is_stopping()) ++seen_["seized runs"];
  // The run may still succeed, by ending before the signal comes.
  require(after.spec.run->outcome != RunOutcome::failed, "a seized run spends no retry", after.meta.name);
}

}  // namespace drover::sim
