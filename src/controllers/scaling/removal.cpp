#include "controllers/scaling/removal.hpp"

#include "cluster/fixed_parts.hpp"
#include "cluster/stopping.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "plan/shares.hpp"

namespace drover {
namespace {

Result<> remove_one(Transaction& transaction, const Workload& workload, const std::string& name, Summary& summary) {
  const State& state = transaction.state();
  const ReplicaGroup& group = state.replicas_of(workload);
  const auto* replica = state.get<Replica>(workload.meta.ns, name);
  if (replica == nullptr || !group.all.contains(replica))
    return fail(Code::not_found, "{} has no running replica {}", workload.title(), quote(name));
  if (replica->is_stopping()) return fail(Code::conflict, "{} is stopping already", replica->title());
  if (workload.spec.is_ordinal())
    return fail(Code::conflict, "the replicas of {} are numbered, and the highest goes first; use --to",
                workload.title());
  if (!replica->spec.replaces.empty())
    return fail(Code::conflict, "{} counts as one with {}; name that", replica->title(), replica->spec.replaces);
  if (const std::int64_t floor = state.floor_of(workload); replica->is_ready() && group.ready <= floor)
    return fail(Code::conflict, "removing {} would go below the floor of {}", replica->title(), floor);

  if (!workload.spec.is_manual()) {
    const Shares shares(state, workload);
    const std::string share(shares.name_of(*replica));
    if (share.empty()) TRY(check_count_is_free(state, workload));
    if (const std::int64_t least = workload.spec.at_least.value_or(0); shares.wanted() <= least)
      return fail(Code::conflict, "removing {} would go below the atLeast of {}", replica->title(), least);
    if (workload.spec.is_elastic) {
      transaction.edit(workload, [&](Workload& next) { next.status.gave_back = transaction.now(); });
    } else {
      set_count(transaction, workload, share, std::max<std::int64_t>(shares.of(*replica).wanted - 1, 0));
    }
  }
  summary.stops.push_back({name, replica->spec.node, StopReason(StopCause::scaled_down).text()});
  begin_stop(transaction, *replica, StopCause::scaled_down);
  return {};
}

}  // namespace

Result<> remove_replicas(Transaction& transaction, const Workload& workload, const Strings& names) {
  if (workload.spec.has_many_shares() || workload.spec.is_auto())
    return fail(Code::conflict, "the count of {} is not one number for all its replicas, so none can be taken off it",
                workload.title());
  Summary summary{workload.meta.ns, workload.meta.name};
  for (const std::string& name : names)
    TRY(remove_one(transaction, *transaction.state().get<Workload>(summary.ns, summary.name), name, summary));
  record_actions(transaction, workload, summary);
  return {};
}

}  // namespace drover
