#include "controllers/history/recent_past.hpp"

#include <ranges>

#include "base/yielder.hpp"
#include "cluster/listing.hpp"
#include "model/metric.hpp"

namespace drover {
namespace {

constexpr Duration usage_sample_period = 1min;
/// In a larger cluster the readings of every replica would take more memory than all of the history.
constexpr std::size_t most_replicas_sampled = 10'000;
constexpr std::size_t most_samples_in_series = 360;
constexpr std::size_t most_past_marks = 100;

/// A full series loses the sample that is closest in time to the one before it, as measured against its age. So the
/// recent past keeps its detail, and the day keeps its outline.
void add_past_sample(std::vector<PastSample>& series, PastSample sample) {
  const Time now = sample.time;
  if (!series.empty() && series.back().time + 1s > now) {
    sample.time = series.back().time;
    series.pop_back();
  }
  // The last one from before the day says how that began.
  while (series.size() > 1 && series[1].time + RecentPast::length < now) series.erase(series.begin());
  if (series.size() == most_samples_in_series) {
    const auto worth = [&](std::size_t i) {
      return std::chrono::duration<double>(series[i + 1].time - series[i - 1].time) / (now - series[i].time + 1h);
    };
    const std::size_t least = std::ranges::min(std::views::iota(std::size_t{1}, series.size() - 1), {}, worth);
    series.erase(series.begin() + static_cast<std::ptrdiff_t>(least));
  }
  series.push_back(sample);
}

bool holds_gpus(const Replica* replica) {
  return replica != nullptr && !replica->spec.gpus.empty() && replica->is_assigned() && !replica->is_idle();
}

void add_past_mark(std::vector<PastMark>& marks, PastMark mark) {
  if (!marks.empty() && marks.back().occasion == mark.occasion && marks.back().time + 1s > mark.time) return;
  if (marks.size() == most_past_marks) marks.erase(marks.begin());
  marks.push_back(mark);
}
}  // namespace

std::size_t WorkloadPast::bytes() const {
  // For the uid, and the nodes of the list and the map.
  constexpr std::size_t overhead = 128;
  return sizeof(WorkloadPast) + overhead + ((counts.capacity() + usage.capacity()) * sizeof(PastSample)) +
         (marks.capacity() * sizeof(PastMark));
}

std::optional<GpuTenure> RecentPast::gpu_tenure_of(const Replica& replica) const {
  if (!holds_gpus(&replica)) return std::nullopt;
  // If an earlier leader placed it, the start of its Job's run or of its container is the best that is known.
  Time started = replica.status.containers.empty() ? Time() : replica.status.containers.front().started;
  if (replica.spec.run) started = replica.spec.run->started;
  if (const Time* seen = lookup(gpus_held_since_, replica.meta.uid)) started = *seen;
  return GpuTenure{replica.spec.node,
                   Strings(replica.spec.gpus.begin(), replica.spec.gpus.end()),
                   replica.meta.ns,
                   replica.owner() == nullptr ? replica.meta.name : replica.owner()->name,
                   static_cast<bool>(replica.spec.run),
                   std::string(replica.spec.user),
                   std::max(replica.meta.created, started)};
}

RecentPast::RecentPast(Cluster& cluster, Dispatcher& nodes) : cluster_(cluster), meter_(nodes), tasks_(cluster.loop()) {
  cluster.observe(*this);
  tasks_.spawn(sample_usage());
}

const WorkloadPast* RecentPast::of(const Workload& workload) const {
  const auto found = by_uid_.find(workload.meta.uid);
  return found == by_uid_.end() ? nullptr : &*found->second;
}

void RecentPast::changed(const Change& change) {
  if (change.object().as<Workload>() != nullptr)
    note_workload(change.before ? change.before->as<Workload>() : nullptr,
                  change.after ? change.after->as<Workload>() : nullptr);
  if (change.object().as<Replica>() == nullptr) return;
  const Replica* before = change.before ? change.before->as<Replica>() : nullptr;
  const Replica* after = change.after ? change.after->as<Replica>() : nullptr;
  if (before != nullptr && after != nullptr) note_seize(*before, *after);
  if (holds_gpus(before) != holds_gpus(after)) note_gpus(before, after);
}

void RecentPast::note_workload(const Workload* before, const Workload* after) {
  if (after == nullptr) return forget(before->meta.uid);
  const WorkloadStatus& status = after->status;
  // A new workload has nothing to chart yet. Thousands may be made in one turn of the writer, which this keeps short.
  const auto counts_of = [](const Workload* one) {
    return one == nullptr ? std::array<std::int64_t, 3>()
                          : std::array{one->status.ready, one->status.desired, one->status.running};
  };
  const bool has_new_count = counts_of(before) != counts_of(after);
  const bool has_new_revision =
      before != nullptr && !before->status.revision.empty() && before->status.revision != status.revision;
  if (after->spec.is_job() || (!has_new_count && !has_new_revision)) return;
  const Time now = cluster_.loop().now();
  edit(after->meta.uid, [&](WorkloadPast& past) {
    add_past_sample(past.counts, {now, static_cast<double>(status.ready), static_cast<double>(status.desired)});
    // Nothing is left to measure, and the last sample must not seem to hold still.
    if (status.running == 0 && !past.usage.empty()) add_past_sample(past.usage, {now});
    if (has_new_revision)
      add_past_mark(past.marks, {now, status.rollout.is_rollback ? PastOccasion::rollback : PastOccasion::rollout});
  });
}

void RecentPast::note_seize(const Replica& before, const Replica& after) {
  if (before.is_stopping() || !after.is_stopping() || after.spec.stop->reason.cause != StopCause::seized) return;
  if (const Workload* owner = cluster_.state().owner_of(after); owner != nullptr && !owner->spec.is_job())
    edit(owner->meta.uid,
         [&](WorkloadPast& past) { add_past_mark(past.marks, {cluster_.loop().now(), PastOccasion::seized}); });
}

void RecentPast::note_gpus(const Replica* before, const Replica* after) {
  const Time now = cluster_.loop().now();
  std::optional<GpuTenure> tenure = before == nullptr ? std::nullopt : gpu_tenure_of(*before);
  if (!tenure) {
    if (after != nullptr) gpus_held_since_[after->meta.uid] = now;
    return;
  }
  gpus_held_since_.erase(before->meta.uid);
  tenure->until = now;
  while (gpu_tenures_.size() >= most_gpu_tenures ||
         (!gpu_tenures_.empty() && gpu_tenures_.front().until + length < now))
    gpu_tenures_.pop_front();
  gpu_tenures_.push_back(std::move(*tenure));
}

void RecentPast::edit(const std::string& uid, const std::function<void(WorkloadPast&)>& change) {
  if (const auto known = by_uid_.find(uid); known != by_uid_.end()) {
    bytes_ -= known->second->bytes();
    workloads_.splice(workloads_.end(), workloads_, known->second);
  } else {
    workloads_.push_back({uid});
    by_uid_[workloads_.back().uid] = std::prev(workloads_.end());
  }
  change(workloads_.back());
  bytes_ += workloads_.back().bytes();
  while (bytes_ > most_bytes_for_workloads) forget(workloads_.front().uid);
}

void RecentPast::forget(std::string_view uid) {
  const auto known = by_uid_.find(uid);
  if (known == by_uid_.end()) return;
  const auto past = known->second;
  bytes_ -= past->bytes();
  by_uid_.erase(known);
  workloads_.erase(past);
}

Task<> RecentPast::sample_usage() {
  const State& state = cluster_.state();
  const auto visit_sampled = [&state](const std::function<void(const Replica&)>& visit) {
    return visit_in_slices(state, Replica::info(), "", [visit](const Object& object) {
      const Replica& replica = *object.as<Replica>();
      if (replica.is_assigned() && !replica.is_idle() && !replica.spec.run && replica.owner() != nullptr)
        visit(replica);
    });
  };
  while (true) {
    co_await sleep(usage_sample_period);
    NameMap<wire::UsageQuery> queries;
    if (state.count(Replica::info()) <= most_replicas_sampled)
      co_await visit_sampled(
          [&](const Replica& replica) { queries[replica.spec.node].uids.push_back(replica.meta.uid); });
    for (auto& [node, query] : queries) query.metrics = {{std::string(metrics::cpu)}};
    co_await meter_.measure(queries);
    if (queries.empty()) continue;

    NameMap<PastSample> sums;
    co_await visit_sampled([&](const Replica& replica) {
      const Result<double> memory = meter_.value(replica.spec.node, replica.meta.uid, metrics::memory);
      const Workload* owner = state.owner_of(replica);
      if (!memory || owner == nullptr) return;
      PastSample& sum = sums[owner->meta.uid];
      // A rate needs two readings, so a new replica counts for nothing until its second.
      sum.first += meter_.value(replica.spec.node, replica.meta.uid, metrics::cpu).value_or(0);
      sum.second += *memory;
    });
    Yielder yielder(cluster_.loop());
    for (const auto& entry : sums) {
      edit(entry.first, [&](WorkloadPast& past) {
        add_past_sample(past.usage, {cluster_.loop().now(), entry.second.first, entry.second.second});
      });
      if (yielder.is_due()) co_await yielder.rest();
    }
  }
}

}  // namespace drover
