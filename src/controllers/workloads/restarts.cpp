#include "controllers/workloads/restarts.hpp"

#include "cluster/events.hpp"
#include "cluster/fixed_parts.hpp"
#include "controllers/workloads/image_pins.hpp"
#include "controllers/workloads/revisions.hpp"
#include "controllers/workloads/rollouts.hpp"
#include "state/dependencies.hpp"
#include "state/stacks.hpp"

namespace drover {
namespace {

const Workload& with_changes_observed(Transaction& transaction, const std::string& ns, const std::string& name) {
  observe_changes(transaction, *transaction.state().get<Workload>(ns, name));
  return *transaction.state().get<Workload>(ns, name);
}

/// True if a replica of the present revision is placed. If none is, all the workload's replicas are about to be made
/// anew, and a restart would add nothing.
bool has_begun_present_revision(const State& state, const Workload& workload) {
  return std::ranges::any_of(state.replicas_of(workload).members(), [&](const Replica* replica) {
    return replica->is_placed() && replica->spec.revision == state.revision_for(workload, replica->spec.share);
  });
}

void roll_to_copy(Transaction& transaction, const Workload& workload, const std::string& cause) {
  const State& state = transaction.state();
  const Revision& present = *state.revision(workload.meta.ns, workload.status.revision).revision;
  RevisionSpec wanted = present.spec;
  for (const Revision* revision : revisions_of(state, workload))
    wanted.restarts = std::max(wanted.restarts, revision->spec.restarts + 1);
  for (const Container* container : present.spec.replica_template.all_containers()) {
    if (container->pull_policy == PullPolicy::always) wanted.images.erase(container->image);
  }
  record_event(transaction, workload, Severity::normal, "Restarting", cause);
  roll_forward_to(transaction, workload,
                  ensure_revision(transaction, workload, std::move(wanted), pinned_values(state, present)));
}

Result<> check_can_restart(const State& state, const Workload& workload) {
  TRY(check_rolls(workload));
  if (const Stack* stack = stopped_stack_of(state, workload))
    return fail(Code::conflict, "{} is stopped; start it with: drover start {} --namespace {}", workload.title(),
                stack->meta.name, stack->meta.ns);
  if (const std::optional<std::string> blocked_reason = why_update_cannot_proceed(workload, workload.spec))
    return fail(Code::conflict, "the restart of {} could never go ahead: {}", workload.title(), *blocked_reason);
  return {};
}

void add_after_dependencies(const State& state, const Workload& workload, Strings& names) {
  if (std::ranges::count(names, workload.meta.name) > 0) return;
  for (const Dependency& dependency : workload.spec.dependencies) {
    const ObjectPtr target = target_of(state, workload.meta.ns, dependency);
    if (target && !dependency.is_on_job() && stack_of(*target) == stack_of(workload))
      add_after_dependencies(state, *target->as<Workload>(), names);
  }
  if (workload.spec.mode == Mode::managed && !workload.meta.is_being_deleted()) names.push_back(workload.meta.name);
}

bool restarts_with(const Object& dependent, const Object& dependency) {
  return std::ranges::any_of(*dependencies_of(dependent),
                             [&](const Dependency& one) { return one.restarts && one.title() == dependency.title(); });
}

void rerun_dependent_jobs(Transaction& transaction, const Object& dependency) {
  for (const Object* awaiter : ObjectSet<Object>(transaction.state().awaiters_of(dependency))) {
    const auto* job = awaiter->as<Job>();
    if (job == nullptr || !job->status.has_ended() || !job->meta.owners->empty() || !restarts_with(*job, dependency))
      continue;
    const ImagePins pins = present_pins_of(transaction.state(), *job);
    transaction.edit(run_again(transaction, *job), [&](Job& next) { next.status.images = pins; });
  }
}

Strings restarting_dependents_of(const State& state, const Object& dependency) {
  Strings names;
  for (const Object* awaiter : state.awaiters_of(dependency)) {
    const auto* workload = awaiter->as<Workload>();
    if (workload != nullptr && check_rolls(*workload) && restarts_with(*workload, dependency))
      names.push_back(workload->meta.name);
  }
  return names;
}

}  // namespace

Result<> restart_workload(Transaction& transaction, const Workload& workload) {
  TRY(check_can_restart(transaction.state(), workload));
  roll_to_copy(transaction, with_changes_observed(transaction, workload.meta.ns, workload.meta.name), "on order");
  // Whoever waits for this generation is not shown how the workload was before.
  transaction.edit(workload, [](Workload& next) { next.status.observed_generation = ++next.meta.generation; });
  return {};
}

Result<Strings> restart_stack(Transaction& transaction, const Stack& stack) {
  const State& state = transaction.state();
  Strings names;
  for (const Object* work : work_of(state, stack)) {
    if (const auto* workload = work->as<Workload>()) add_after_dependencies(state, *workload, names);
  }
  if (names.empty()) return fail(Code::conflict, "{} has no workload to restart", stack.title());
  // Dependents go first, so that their dependencies' restarts find them restarting already.
  for (const std::string& name : Strings(names.rbegin(), names.rend()))
    TRY(restart_workload(transaction, *state.get<Workload>(stack.meta.ns, name)));
  return names;
}

Strings with_restarting_dependents(const State& state, const std::string& ns, Strings names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    for (std::string& name : restarting_dependents_of(state, *state.get<Workload>(ns, names[i]))) {
      if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
    }
  }
  return names;
}

void restart_dependents(Transaction& transaction, const Workload& changed) {
  const State& state = transaction.state();
  const Job* job = state.job_of(changed);
  const Object& dependency = job == nullptr ? static_cast<const Object&>(changed) : *job;
  rerun_dependent_jobs(transaction, dependency);
  for (const std::string& name : restarting_dependents_of(state, dependency)) {
    const Workload& dependent = with_changes_observed(transaction, changed.meta.ns, name);
    if (has_begun_present_revision(state, dependent))
      roll_to_copy(transaction, dependent, fmt::format("after {}, which it depends on", dependency.title()));
  }
}

}  // namespace drover
