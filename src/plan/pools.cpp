#include "plan/pools.hpp"

#include <algorithm>

#include "plan/quota.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/indexes/usage.hpp"
#include "state/tenancy.hpp"

namespace drover {

std::int64_t spare_count(const State& state, const Workload& workload) {
  if (!workload.spec.is_elastic) return 0;
  const std::int64_t standing = state.replicas_of(workload).count_where(
      [](const ReplicaTraits& traits) { return traits.is_placed && !traits.is_lost && !traits.is_successor; });
  return std::max<std::int64_t>(standing - workload.spec.at_least.value_or(0), 0);
}

std::vector<const Replica*> spare_on(const State& state, const NodeView& node) {
  std::vector<const Replica*> spare;
  if (!has_pools(state)) return spare;
  std::map<const Workload*, std::int64_t> taken;
  for (const Replica* replica : node.replicas) {
    const Workload* owner = replica->is_stopping() ? nullptr : state.owner_of(*replica);
    if (owner != nullptr && taken[owner]++ < spare_count(state, *owner)) spare.push_back(replica);
  }
  return spare;
}

double weight_of(const State& state, const Workload& pool) {
  const Resources& total = state.index<CapacityIndex>().total();
  const Resources& each = state.revision(pool.meta.ns, pool.status.revision).needs.resources;
  const auto part_of = [&](std::string_view name) {
    return static_cast<double>(each[name]) / static_cast<double>(std::max<std::int64_t>(total[name], 1));
  };
  double largest = std::max({part_of("cpu"), part_of("memory"), part_of("replicas")});
  for (const auto& [name, amount] : each.counted) largest = std::max(largest, part_of(name));
  return largest;
}

Resources charge_of_stopping(const State& state, const std::string& ns) {
  Resources sum;
  for (const Workload* workload : state.view<Workload>(ns)) {
    for (const Replica* replica : state.replicas_of(*workload).stopping) {
      if (!replica->spec.stop->replace && !replica->is_lost())
        sum += charge_for(state.revision_of(*replica), replica->spec.memory_cap);
    }
  }
  return sum;
}

std::vector<Shortfall> shortfalls_in_quota(const State& state, const std::string& ns) {
  std::vector<Shortfall> all;
  if (state.limits_of(ns).limits.empty()) return all;
  const std::int64_t cap = memory_cap_in(state, ns);
  Resources spent = Resources() - charge_of_stopping(state, ns);
  for (const Workload* pool : state.index<PoolIndex>().all()) {
    if (const std::int64_t spare = pool->meta.ns == ns ? spare_count(state, *pool) : 0; spare > 0)
      spent -= multiple_of(charge_for(state.revision(ns, pool->status.revision), cap), spare);
  }
  for (const Workload* workload : state.view<Workload>(ns)) {
    const ReplicaGroup& group = state.replicas_of(*workload);
    // A service makes no more replicas than its Quota could hold, so those that wait are not all that it lacks.
    const bool keeps_count = workload->spec.mode == Mode::managed && !workload->status.revision.empty();
    const std::int64_t lacking =
        std::ssize(group.pending) +
        (keeps_count ? std::max<std::int64_t>(workload->status.desired - std::ssize(group.all), 0) : 0);
    if (lacking == 0 || spare_count(state, *workload) > 0) continue;
    const RevisionView& revision = group.pending.empty() ? state.revision(ns, workload->status.revision)
                                                         : state.revision_of(**group.pending.begin());
    const std::int64_t count = std::min(lacking, quota_headroom(state, revision, spent).replicas);
    if (count == 0 || (workload->spec.all_or_nothing && count < lacking)) continue;
    spent += multiple_of(charge_for(revision, cap), count);
    all.push_back({workload, &revision, count});
  }
  return all;
}

}  // namespace drover
