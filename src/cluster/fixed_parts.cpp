#include "cluster/fixed_parts.hpp"

#include "state/indexes/autoscalers.hpp"

namespace drover {
namespace {

/// Why a replica must stop before its successor starts. Empty if it need not.
std::string_view why_no_surge(const Workload& current, const WorkloadSpec& next, std::int64_t count) {
  if (needs_of(current.spec.replica_template).writes_data()) return "its replicas write to disk";
  if (next.is_ordinal()) return "its replicas keep their names";
  if (next.at_most == count) return "atMost allows no extra replica";
  return next.rollout.surge.number == 0 ? "surge is 0" : "";
}

}  // namespace

Result<> check_count_is_free(const State& state, const Workload& workload) {
  if (const Job* job = state.job_of(workload))
    return fail(Code::conflict, "{} belongs to {}; change that", workload.title(), job->title());
  if (const Autoscaler* autoscaler = state.index<AutoscalerIndex>().of(workload.meta.ns, workload.meta.name))
    return fail(Code::conflict, "{} sets the count of {}; change its min and max, or delete it", autoscaler->title(),
                workload.title());
  return {};
}

std::optional<std::string> why_update_cannot_proceed(const Workload& current, const WorkloadSpec& next) {
  // With a count for each node or group, the total can change by itself.
  if (next.has_many_shares() || next.is_auto()) return std::nullopt;
  const std::int64_t count = next.desired(current.status.desired);
  // Going back from a rollout that is stuck must stay possible.
  if (next.floor < count || current.status.holds("Ready") == nullptr || current.status.ready != count || count == 0)
    return std::nullopt;
  const std::string_view cause = why_no_surge(current, next, count);
  if (cause.empty()) return std::nullopt;
  return fmt::format("{}, and stopping a replica would go below the floor of {}", cause, next.floor);
}

Result<> check_own_rules(const Workload& workload) {
  json::object document = object_json(workload);
  document.erase("status");
  ValidationErrors faults(Workload::info().name, Source::user);
  read_object(Workload::info(), std::move(document), faults);
  return faults.result();
}

const Job& run_again(Transaction& transaction, const Job& job) {
  if (const auto* last = transaction.state().get<Workload>(job.meta.ns, job.status.workload))
    transaction.edit(*last, [&](Workload& next) { next.meta.deleted = transaction.now(); });
  return transaction.edit(job, [](Job& next) { next.status = {}; });
}

}  // namespace drover
