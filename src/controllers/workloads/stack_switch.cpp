#include "controllers/workloads/stack_switch.hpp"

#include "base/yielder.hpp"
#include "controllers/workloads/reconcile.hpp"

namespace drover {
namespace {

Result<Stack> store_switch(Cluster& cluster, const Stack& stack, bool stops, bool is_dry_run) {
  if (stack.spec.is_stopped == stops && stack.meta.annotations.contains(stops_owned_annotation) == stops) return stack;
  Transaction transaction(cluster);
  Stack changed = transaction.edit(stack, [&](Stack& next) {
    next.spec.is_stopped = stops;
    next.meta.annotations.erase(stops_owned_annotation);
    if (stops) next.meta.annotations[stops_owned_annotation] = "true";
    ++next.meta.generation;
  });
  if (!is_dry_run) TRY(transaction.commit());
  return changed;
}

}  // namespace

Task<Result<SwitchedStack>> switch_stack(Cluster& cluster, const Caller& caller, const Stack& stack, StackSwitch wanted,
                                         bool is_dry_run) {
  Strings workloads;
  for (const Object* work : work_of(cluster.state(), stack)) {
    if (wanted == StackSwitch::start) CO_TRY(check_reach(cluster.state(), caller, *work));
    if (work->as<Workload>() != nullptr) workloads.push_back(work->meta.name);
  }
  CO_TRY_LET(changed, store_switch(cluster, stack, wanted == StackSwitch::stop, is_dry_run));
  Yielder yielder(cluster.loop());
  for (const std::string& name : is_dry_run ? Strings() : workloads) {
    if (yielder.is_due()) co_await yielder.rest();
    Transaction transaction(cluster);
    reconcile(transaction, changed.meta.ns, name, largest_step);
    CO_TRY(transaction.commit());
  }
  co_return SwitchedStack{std::move(changed), std::move(workloads)};
}

}  // namespace drover
