#include "controllers/gpus/idle_gpus.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/yielder.hpp"
#include "cluster/events.hpp"
#include "cluster/listing.hpp"

namespace drover {
namespace {

constexpr Duration shortest_idle_check_period = 500ms;
constexpr Duration longest_idle_check_period = 30s;

const IdleGpuRule* idle_rule_in(const State& state, const std::string& ns) {
  const Quota* quota = state.quota_of(ns);
  if (quota == nullptr) return nullptr;
  const std::optional<IdleGpuRule>& rule = quota->spec.idle_gpus;
  return rule ? &*rule : nullptr;
}

/// Nothing if no Quota has the rule.
std::optional<Duration> idle_check_period(const State& state) {
  std::optional<Duration> period;
  for (const ObjectPtr& quota : state.list(Quota::info())) {
    const std::optional<IdleGpuRule>& rule = quota->as<Quota>()->spec.idle_gpus;
    if (!rule) continue;
    const Duration own = std::min(rule->warning_time(), rule->after - rule->warning_time()) / 4;
    period = std::clamp(own, shortest_idle_check_period, period.value_or(longest_idle_check_period));
  }
  return period;
}

/// For how long all the Job's GPUs have been idle. What could not be measured counts as busy.
Duration idle_time_of_job(const State& state, const Job& job, const Meter& meter) {
  const auto* workload = state.get<Workload>(job.meta.ns, job.status.workload);
  if (workload == nullptr) return {};
  std::optional<Duration> least;
  for (const Replica* replica : state.replicas_of(*workload).all) {
    if (replica->spec.gpus.empty() || replica->is_stopping()) continue;
    const double seconds = meter.value(replica->spec.node, replica->meta.uid, wire::gpu_metrics::idle).value_or(0);
    least = std::min(least.value_or(Duration::max()), Duration(std::llround(seconds * 1000)));
  }
  return least.value_or(Duration());
}

void judge_idle_job(Transaction& transaction, const Job& job, const Meter& meter) {
  const IdleGpuRule* rule = idle_rule_in(transaction.state(), job.meta.ns);
  const Duration idle = idle_time_of_job(transaction.state(), job, meter);
  const Time now = transaction.now();
  const bool was_warned = job.status.idle_ends != Time();
  if (rule == nullptr || idle < rule->after - rule->warning_time()) {
    if (!was_warned) return;
    record_event(transaction, job, Severity::normal, "IdleGpus", "it will no longer be ended for idle GPUs");
    transaction.edit(job, [](Job& next) { next.status.idle_ends = {}; });
  } else if (!was_warned) {
    // The whole of the warning's time is given, however late the warning comes.
    record_event(transaction, job, Severity::warning, "IdleGpus",
                 fmt::format("its GPUs are idle; the namespace's Quota ends it in {} unless they get work",
                             format_duration(rule->warning_time())));
    transaction.edit(job, [&](Job& next) { next.status.idle_ends = now + rule->warning_time(); });
  } else if (idle >= rule->after && now >= job.status.idle_ends) {
    const std::string words = fmt::format("its GPUs were idle for {}, which is the limit in the namespace's Quota",
                                          format_duration(rule->after));
    record_event(transaction, job, Severity::warning, "IdleGpus", words);
    transaction.edit(job, [&](Job& next) {
      next.status.idle_ends = {};
      next.status.end(JobPhase::failed, "IdleGpus", words, now);
    });
  }
}

/// The Jobs that hold GPUs, and what to ask their nodes.
struct IdleSurvey {
  /// Each as its namespace and name.
  std::set<std::pair<std::string, std::string>> jobs;
  /// By the load that counts as idle, and then by node.
  std::map<std::int64_t, NameMap<wire::UsageQuery>> queries;

  void add(const State& state, const NodeView& node) {
    for (const GpuHold& hold : node.gpus) {
      const Replica& replica = *hold.holder;
      const Workload* owner = state.owner_of(replica);
      const Job* job = owner == nullptr ? nullptr : state.job_of(*owner);
      if (job == nullptr || hold.id != replica.spec.gpus.front()) continue;
      const IdleGpuRule* rule = idle_rule_in(state, replica.meta.ns);
      if (rule != nullptr || job->status.idle_ends != Time()) jobs.emplace(job->meta.ns, job->meta.name);
      if (rule == nullptr) continue;
      wire::UsageQuery& query = queries[rule->max_load][node.name];
      query.gpus = true;
      query.idle_load = rule->max_load;
      query.uids.push_back(replica.meta.uid);
    }
  }
};

}  // namespace

IdleGpus::IdleGpus(Cluster& cluster, Dispatcher& nodes) : cluster_(cluster), nodes_(nodes), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(run());
}

void IdleGpus::changed(const Change& change) {
  const auto has_rule = [](const ObjectPtr& object) {
    return object && object->as<Quota>() != nullptr && object->as<Quota>()->spec.idle_gpus.has_value();
  };
  if (has_rule(change.before) || has_rule(change.after)) reloaded();
}

void IdleGpus::reloaded() {
  rules_have_changed_ = true;
  wake_.notify();
}

Task<> IdleGpus::look() {
  IdleSurvey survey;
  co_await visit_in_slices(cluster_.state(), Node::info(), "", [&](const Object& node) {
    survey.add(cluster_.state(), *cluster_.state().node(node.meta.name));
  });
  std::map<std::int64_t, Meter> meters;
  for (const auto& [load, queries] : survey.queries)
    co_await meters.try_emplace(load, nodes_).first->second.measure(queries);
  Yielder yielder(cluster_.loop());
  for (const auto& [ns, name] : survey.jobs) {
    if (yielder.is_due()) co_await yielder.rest();
    co_await cluster_.until_writable();
    const auto* job = cluster_.state().get<Job>(ns, name);
    if (job == nullptr || job->status.has_ended() || cluster_.is_reserved(ns)) continue;
    const IdleGpuRule* rule = idle_rule_in(cluster_.state(), ns);
    Transaction transaction(cluster_);
    judge_idle_job(transaction, *job, meters.try_emplace(rule == nullptr ? 0 : rule->max_load, nodes_).first->second);
    (void)transaction.commit();
  }
  for (auto& [load, meter] : meters) co_await meter.forget();
}

Task<> IdleGpus::run() {
  while (true) {
    const std::optional<Duration> period = idle_check_period(cluster_.state());
    if (!rules_have_changed_) co_await (period ? wake_.wait_for(*period) : wake_.wait());
    // Many Quotas may be changing, one after another.
    if (std::exchange(rules_have_changed_, false)) co_await sleep(shortest_idle_check_period);
    co_await look();
  }
}

}  // namespace drover
