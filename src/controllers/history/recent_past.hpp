#pragma once

#include <deque>
#include <list>

#include "cluster/cluster.hpp"
#include "controllers/autoscaling/meter.hpp"

namespace drover {

/// Two figures from some time on.
struct PastSample {
  Time time;
  double first = 0;
  double second = 0;
};

enum class PastOccasion : std::uint8_t { rollout, rollback, seized };
constexpr std::array<std::string_view, 3> names_of(PastOccasion /*unused*/) {
  return {"rollout", "rollback", "seized"};
}

struct PastMark {
  Time time;
  PastOccasion occasion;
};

struct WorkloadPast {
  std::string uid;
  /// Ready and desired replicas.
  std::vector<PastSample> counts;
  /// Cores and bytes in use.
  std::vector<PastSample> usage;
  std::vector<PastMark> marks;

  std::size_t bytes() const;
};

/// One replica's time on some GPUs of a node.
struct GpuTenure {
  std::string node;
  Strings gpus;
  std::string ns;
  std::string workload;
  bool is_of_job = false;
  std::string user;
  Time from;
  /// Unset while it lasts.
  Time until;
};

/// What the last day was like, for charts. It is in the leader's memory alone, and bounded: the workload that changed
/// longest ago is forgotten first, and so is the oldest tenure.
class RecentPast final : public Observer {
 public:
  static constexpr Duration length = 24h;
  static constexpr std::size_t most_bytes_for_workloads = 8U << 20U;
  static constexpr std::size_t most_gpu_tenures = 10'000;

  RecentPast(Cluster& cluster, Dispatcher& nodes);

  /// Null if nothing is known of it.
  const WorkloadPast* of(const Workload& workload) const;
  /// Nothing if the replica holds no GPU.
  std::optional<GpuTenure> gpu_tenure_of(const Replica& replica) const;
  /// Those that have ended, in that order.
  const std::deque<GpuTenure>& gpu_tenures() const { return gpu_tenures_; }

  void changed(const Change& change) override;
  void reloaded() override { gpus_held_since_.clear(); }

 private:
  void note_workload(const Workload* before, const Workload* after);
  void note_seize(const Replica& before, const Replica& after);
  void note_gpus(const Replica* before, const Replica* after);
  void edit(const std::string& uid, const std::function<void(WorkloadPast&)>& change);
  void forget(std::string_view uid);
  Task<> sample_usage();

  Cluster& cluster_;
  Meter meter_;
  /// The one that changed last is at the end.
  std::list<WorkloadPast> workloads_;
  std::unordered_map<std::string_view, std::list<WorkloadPast>::iterator> by_uid_;
  std::size_t bytes_ = 0;
  std::deque<GpuTenure> gpu_tenures_;
  /// By the replica's uid. One that has waited for room is older than its hold on it.
  std::unordered_map<std::string, Time> gpus_held_since_;
  Scope tasks_;
};

}  // namespace drover
