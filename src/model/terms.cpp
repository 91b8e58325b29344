#include "model/terms.hpp"

#include <algorithm>

#include "model/hook_url.hpp"

namespace drover {
namespace {

void amend_rules(std::vector<Rule>& rules, const std::vector<Rule>& newer) {
  std::erase_if(rules, [&](const Rule& rule) { return std::ranges::count(newer, rule.key(), &Rule::key) > 0; });
  rules.insert(rules.end(), newer.begin(), newer.end());
}

}  // namespace

void StopPolicy::describe(Fields<StopPolicy>& fields) {
  fields.add("hook", &StopPolicy::hook, "A URL that is sent PRE_STOP before the wait, and POST_STOP after the exit.")
      .check(check_hook_url);
  fields.add("wait", &StopPolicy::wait, "How long a replica runs on, no longer counted as ready, before SIGTERM.");
  fields.add("timeout", &StopPolicy::timeout, "From SIGTERM to SIGKILL, rounded up to seconds.");
}

SchedulingTerms Amendments::applied_to(SchedulingTerms terms) const {
  amend_rules(terms.placement.constraints, constraints);
  amend_rules(terms.placement.affinity, affinity);
  if (slots) terms.placement.slots = slots;
  if (priority) terms.priority = priority;
  terms.floor = floor.value_or(terms.floor);
  terms.on_seize = on_seize.value_or(terms.on_seize);
  terms.time_slice = time_slice.value_or(terms.time_slice);
  terms.after_slice = after_slice.value_or(terms.after_slice);
  terms.stop = {stop_hook.value_or(terms.stop.hook), stop_wait.value_or(terms.stop.wait),
                stop_timeout.value_or(terms.stop.timeout)};
  return terms;
}

void Amendments::describe(Fields<Amendments>& fields) {
  fields.add("constraints", &Amendments::constraints, "Added to the workload's, in place of those on the same keys.");
  fields.add("affinity", &Amendments::affinity, "Added to the workload's, in place of those on the same keys.");
  fields.add("slots", &Amendments::slots, "In place of `placement.slots`.").range(1, most_replicas);
  fields.add("floor", &Amendments::floor, "The workload's floor is the largest of its own and its batches'.")
      .range(0, most_replicas);
  fields.add("priority", &Amendments::priority, "In place of the workload's.").range(0, worst_priority);
  fields.add("onSeize", &Amendments::on_seize, "In place of the workload's.");
  fields.add("timeSlice", &Amendments::time_slice, "In place of the workload's.");
  fields.add("afterSlice", &Amendments::after_slice, "In place of the workload's.");
  fields.add("stopHook", &Amendments::stop_hook, "In place of `stop.hook`.")
      .check([](const std::optional<std::string>& url) { return check_hook_url(url.value_or("")); });
  fields.add("stopWait", &Amendments::stop_wait, "In place of `stop.wait`.");
  fields.add("stopTimeout", &Amendments::stop_timeout, "In place of `stop.timeout`.");
}

void SliceDeadline::describe(Fields<SliceDeadline>& fields) {
  fields.add("ends", &SliceDeadline::ends, "When.").always();
  fields.add("count", &SliceDeadline::count, "For how many replicas.").always();
}

}  // namespace drover
