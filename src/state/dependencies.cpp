#include "state/dependencies.hpp"

#include "state/stacks.hpp"

namespace drover {
namespace {

bool has_reached(const State& state, const Workload& workload, DependencyCondition milestone) {
  const WorkloadStatus& status = workload.status;
  if (status.observed_generation != workload.meta.generation) return false;
  if (status.holds("Ready") != nullptr) return true;
  return milestone == DependencyCondition::started &&
         std::ranges::any_of(state.replicas_of(workload).all, [&](const Replica* replica) {
           return replica->spec.revision == status.revision &&
                  (replica->status.phase == Phase::running || replica->status.restarts() > 0 ||
                   replica->status.has_failed_container());
         });
}

}  // namespace

const std::vector<Dependency>* dependencies_of(const Object& object) {
  if (const auto* workload = object.as<Workload>()) return &workload->spec.dependencies;
  return object.as<Job>() == nullptr ? nullptr : &object.as<Job>()->spec.dependencies;
}

bool is_stopped(const State& state, const Object& object) { return stopped_stack_of(state, object) != nullptr; }

bool is_still_needed(const State& state, const Workload& workload) {
  return std::ranges::any_of(state.awaiters_of(workload), [&](const Object* awaiter) {
    const auto* other = awaiter->as<Workload>();
    return other != nullptr && is_stopped(state, *other) &&
           !std::ranges::all_of(state.replicas_of(*other).all, &Replica::is_lost);
  });
}

ObjectPtr target_of(const State& state, std::string_view ns, const Dependency& dependency) {
  return state.find(dependency.is_on_job() ? Job::info() : Workload::info(), ns, dependency.name);
}

std::optional<UnmetDependency> first_unmet_among(const State& state, std::string_view ns,
                                                 const std::vector<Dependency>& dependencies) {
  for (const Dependency& dependency : dependencies) {
    const ObjectPtr target = target_of(state, ns, dependency);
    const auto waits = [&](std::string_view rest, bool is_stuck) {
      return UnmetDependency{fmt::format("It waits for {}{}.", dependency.title(), rest), is_stuck};
    };
    if (!target) return waits(", which does not exist", true);
    if (const auto* job = target->as<Job>()) {
      if (job->status.phase == JobPhase::failed) return waits(", which has failed", true);
      if (job->status.phase == JobPhase::cancelled) return waits(", which was cancelled", true);
      if (job->status.phase == JobPhase::suspended) return waits(", which is suspended", true);
      if (job->status.phase != JobPhase::succeeded) return waits(" to succeed", false);
    } else if (dependency.restarts && target->as<Workload>()->status.rollout.is_under_way()) {
      // A replica that started sooner could still connect to one that is about to be replaced.
      return waits(" to finish its rollout", false);
    } else if (!has_reached(state, *target->as<Workload>(), dependency.condition)) {
      return waits(dependency.condition == DependencyCondition::ready ? " to be ready" : " to start", false);
    }
  }
  return std::nullopt;
}

}  // namespace drover
