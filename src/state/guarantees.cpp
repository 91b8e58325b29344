#include "state/guarantees.hpp"

#include "state/indexes/job_queue.hpp"
#include "state/tenancy.hpp"

namespace drover {

bool is_within_guarantee(const Amounts& guarantee, const Resources& total, const Resources& asked) {
  const Resources promised = Resources::of(guarantee);
  bool asks_for_some = false;
  for (const auto& [name, amount] : guarantee) {
    if (asked[name] <= 0) continue;
    if (total[name] > promised[name]) return false;
    asks_for_some = true;
  }
  return asks_for_some;
}

bool would_be_guaranteed(const State& state, std::string_view ns, const Resources& asked) {
  const Amounts& guarantee = state.limits_of(ns).guarantee;
  return !guarantee.empty() && is_within_guarantee(guarantee, state.used_in(ns) + asked, asked);
}

bool is_guaranteed(const State& state, const Job& job) {
  const std::string& ns = job.meta.ns;
  if (state.limits_of(ns).guarantee.empty()) return false;
  const auto* workload = state.get<Workload>(ns, job.status.workload);
  const ReplicaSet* pending = workload == nullptr ? nullptr : &state.replicas_of(*workload).pending;
  const bool has_replicas = pending != nullptr && !pending->empty();
  const Resources each = has_replicas ? charge_for(state.revision_of(**pending->begin()), memory_cap_in(state, ns))
                                      : needs_of(job.spec.replica_template).resources;
  const std::int64_t waiting = has_replicas ? std::ssize(*pending) : job.spec.at_once();
  return would_be_guaranteed(state, ns, multiple_of(each, job.spec.is_placed_together() ? waiting : 1));
}

}  // namespace drover
