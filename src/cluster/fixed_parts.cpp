#include "cluster/fixed_parts.hpp"

namespace drover {

Result<> check_count_is_free(const State& state, const Workload& workload) {
  if (const Job* job = state.job_of(workload))
    return fail(Code::conflict, "{} belongs to {}; change that", workload.title(), job->title());
  if (const Autoscaler* autoscaler = state.autoscaler_of(workload.meta.ns, workload.meta.name))
    return fail(Code::conflict, "{} sets the count of {}; change its min and max, or delete it", autoscaler->title(),
                workload.title());
  return {};
}

Result<> check_is_own_master(const State& state, const Workload& current, const WorkloadSpec& next) {
  return current.spec.is_job() || (next.replicas != current.spec.replicas && !current.spec.is_auto())
             ? check_count_is_free(state, current)
             : Result<>();
}

std::optional<std::string> why_update_cannot_proceed(const Workload& current, const WorkloadSpec& next) {
  // With a count for each node or group, the total can change by itself.
  if (next.has_many_shares() || next.is_auto()) return std::nullopt;
  const std::int64_t count = next.desired(current.status.desired);
  // Going back from a rollout that is stuck must stay possible.
  if (next.floor < count || current.status.holds("Ready") == nullptr || current.status.ready != count || count == 0)
    return std::nullopt;
  const char* cause = needs_of(current.spec.replica_template).writes_data() ? "its replicas write to disk"
                      : next.is_ordinal()                                   ? "its replicas keep their names"
                      : next.at_most == count                               ? "atMost allows no extra replica"
                      : next.rollout.surge.number == 0                      ? "surge is 0"
                                                                            : nullptr;
  if (cause == nullptr) return std::nullopt;
  return fmt::format("{}, and stopping a replica would go below the floor of {}", cause, next.floor);
}

void check_update_can_proceed(const Workload& current, const WorkloadSpec& next, ValidationErrors& faults) {
  if (same(next.replica_template, current.spec.replica_template)) return;
  if (const std::optional<std::string> blocked_reason = why_update_cannot_proceed(current, next))
    faults.add("spec.floor", "the update could never go ahead: " + *blocked_reason);
}

Result<> check_own_rules(const Workload& workload) {
  json::object document = object_json(workload);
  document.erase("status");
  ValidationErrors faults(Workload::info().name, Source::user);
  read_object(Workload::info(), std::move(document), faults);
  return faults.result();
}

bool calls_for_another_run(const Job& current, const JobSpec& next) {
  const JobSpec& spec = current.spec;
  return next.reruns && !next.schedule &&
         (!same(spec.replica_template, next.replica_template) || spec.parallelism != next.parallelism ||
          spec.wanted() != next.wanted() || spec.after != next.after);
}

const Job& run_again(Transaction& transaction, const Job& job) {
  if (const auto* last = transaction.state().get<Workload>(job.meta.ns, job.status.workload))
    transaction.edit(*last, [&](Workload& next) { next.meta.deleted = transaction.now(); });
  return transaction.edit(job, [](Job& next) { next.status = {}; });
}

void check_job_change(const Job& current, const JobSpec& next, ValidationErrors& faults) {
  const JobSpec& spec = current.spec;
  const auto keep = [&](std::string_view field, bool is_kept) {
    if (!is_kept) faults.add(fmt::format("spec.{}", field), "it cannot be changed; delete the Job and make it again");
  };
  keep("schedule", spec.schedule.has_value() == next.schedule.has_value());
  if (spec.schedule || next.reruns) return;
  keep("template", same(spec.replica_template, next.replica_template));
  keep("parallelism", spec.parallelism == next.parallelism);
  keep("completions", spec.wanted() == next.wanted() || spec.parallelism != next.parallelism);
  keep("after", spec.after == next.after);
}

}  // namespace drover
