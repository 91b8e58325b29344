#include "state/stacks.hpp"

namespace drover {

const Object* stack_member_behind(const State& state, const Workload& workload) {
  const Job* job = state.job_of(workload);
  const Object* member = job == nullptr ? static_cast<const Object*>(&workload) : job;
  return stack_of(*member).empty() ? nullptr : member;
}

std::vector<const Object*> work_of(const State& state, const Stack& stack) {
  std::vector<const Object*> work;
  std::set<const Object*> seen{&stack};
  std::vector<const Object*> owners;
  const auto visit = [&](const ObjectSet<Object>& objects) {
    for (const Object* object : objects) {
      const bool is_work = object->as<Workload>() != nullptr || object->as<Job>() != nullptr;
      if (seen.insert(object).second) (is_work ? work : owners).push_back(object);
    }
  };
  visit(state.members_of(stack));
  while (!owners.empty()) {
    const Object& owner = *owners.back();
    owners.pop_back();
    const auto* inner = owner.as<Stack>();
    visit(inner == nullptr ? state.dependents_of(owner) : state.members_of(*inner));
  }
  return work;
}

const Stack* stopped_stack_of(const State& state, const Object& work) {
  const Stack* own = stack_of(work).empty() ? nullptr : state.get<Stack>(work.meta.ns, stack_of(work));
  if (own != nullptr && own->spec.is_stopped) return own;
  const bool is_made_for_another = !work.meta.owners->empty() || (own != nullptr && !own->meta.owners->empty());
  // A Job that has begun runs on.
  if (!is_made_for_another || (work.as<Workload>() != nullptr && work.as<Workload>()->spec.is_job())) return nullptr;
  for (const ObjectPtr& object : state.list(Stack::info(), work.meta.ns)) {
    const Stack& stack = *object->as<Stack>();
    if (!stack.spec.is_stopped || !stack.meta.annotations.contains(stops_owned_annotation)) continue;
    const auto is_it = [&](const Object* other) { return other->meta.uid == work.meta.uid; };
    if (std::ranges::any_of(work_of(state, stack), is_it)) return &stack;
  }
  return nullptr;
}

}  // namespace drover
