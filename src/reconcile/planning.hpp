#pragma once

#include "plan/placement_request.hpp"
#include "plan/plan.hpp"

namespace drover {

/// One plan in the making, for one owner of replicas.
struct Planning {
  const State& state;
  const ReplicaGroup& group;
  /// Null for orphans.
  const Workload* owner;
  Time now;
  SchedulerFactory make_scheduler;
  Seizing seizing = Seizing::allowed;
  Plan plan;

  /// A scheduler that has reserved nothing yet.
  std::unique_ptr<Scheduler> scheduler() const { return scheduler(plan.failures); }
  std::unique_ptr<Scheduler> scheduler(const std::vector<NodeFailure>& failures) const {
    return make_scheduler(state, group, owner, failures);
  }
  std::optional<Time> seizes_at() const { return seizing == Seizing::allowed ? std::optional(now) : std::nullopt; }
  /// For a successor, which seizes nothing. A pool's own successors are spare themselves, and take only what is free.
  std::optional<Time> takes_spare_at() const {
    return owner != nullptr && owner->spec.is_elastic ? std::nullopt : seizes_at();
  }

  /// Whether a replica runs another revision than its share should. Not for orphans.
  bool is_outdated(const Replica& replica) const {
    return replica.spec.revision != state.revision_for(*owner, replica.spec.share);
  }
  bool is_outdated(const ReplicaTraits& traits) const {
    return traits.revision != state.revision_for(*owner, traits.share);
  }
};

/// Takes the steps in order until one of them has added an action. A step reads the state as it is, without the
/// actions of the plan, so the later steps are left to the next plan.
template <class Context, class... Steps>
void until_one_acts(Context& planning, Steps... steps) {
  const auto take = [&](auto step) {
    if (planning.plan.actions() == 0) step(planning);
  };
  (take(steps), ...);
}

}  // namespace drover
