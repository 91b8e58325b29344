#include "agent/metrics/gpu_usage.hpp"

#include <algorithm>

#include "agent/runtime/gpu_monitor.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

/// What one GPU comes to, or a replica's part of several.
struct GpuFigures {
  std::optional<std::int64_t> load_millis;
  std::optional<std::int64_t> used_bytes;
  std::int64_t capacity_bytes = 0;
};

void add_readings(const GpuFigures& figures, NameMap<wire::Reading>& readings) {
  if (figures.load_millis) readings[std::string(wire::gpu_metrics::load)] = {*figures.load_millis};
  if (figures.used_bytes) readings[std::string(wire::gpu_metrics::memory)] = {*figures.used_bytes * 1000};
  readings[std::string(wire::gpu_metrics::capacity)] = {figures.capacity_bytes * 1000};
}

GpuFigures figures_of_gpu(const Gpu& gpu, const GpuActivity& activity) {
  return {activity.load ? std::optional(*activity.load * 1000) : std::nullopt, activity.used_bytes, gpu.memory_bytes};
}

/// The engine names a container's cgroup after its id.
bool is_in_any(const GpuProcess& process, const std::vector<ContainerFacts>& containers) {
  constexpr std::size_t longest = 1U << 16U;
  const std::string cgroups = read_file(fmt::format("/proc/{}/cgroup", process.pid), longest).value_or("");
  return std::ranges::any_of(
      containers, [&](const ContainerFacts& container) { return cgroups.find(container.id) != std::string::npos; });
}

std::optional<std::int64_t> memory_of_own_processes(const GpuActivity& activity, const MeasuredReplica& replica) {
  if (!activity.processes) return std::nullopt;
  std::int64_t bytes = 0;
  for (const GpuProcess& process : *activity.processes) {
    if (is_in_any(process, replica.containers)) bytes += process.used_bytes;
  }
  return bytes;
}

void add_part(std::optional<std::int64_t>& sum, std::optional<std::int64_t> part) {
  sum = sum && part ? std::optional(*sum + *part) : std::nullopt;
}

void measure_gpus_of(const Host& host, const GpuMonitor& monitor, const MeasuredReplica& replica,
                     std::int64_t idle_load, NameMap<wire::Reading>& readings) {
  GpuFigures all{0, 0, 0};
  // A GPU that stood idle before the replica came is no fault of the replica's.
  Duration idle = host.loop.now() - std::ranges::max(replica.containers, {}, &ContainerFacts::started).started;
  for (const std::string& id : replica.gpus) {
    const Gpu* gpu = host.gpus.find(id);
    const GpuActivity* activity = gpu == nullptr ? nullptr : monitor.activity_of(gpu->uuid);
    if (activity == nullptr) return;
    const GpuFigures one = figures_of_gpu(*gpu, *activity);
    add_part(all.load_millis, one.load_millis);
    add_part(all.used_bytes,
             replica.gpu_share < whole_gpu ? memory_of_own_processes(*activity, replica) : one.used_bytes);
    all.capacity_bytes += one.capacity_bytes * replica.gpu_share / whole_gpu;
    idle = std::min(idle, monitor.idle_time_of(gpu->uuid, idle_load));
  }
  if (all.load_millis) *all.load_millis /= std::ssize(replica.gpus);
  add_readings(all, readings);
  readings[std::string(wire::gpu_metrics::idle)] = {std::max(idle, Duration()).count()};
}

}  // namespace

void measure_gpus(const Host& host, const wire::UsageQuery& query, const Measurable& replicas, wire::Usage& usage) {
  const GpuMonitor* monitor = host.runtime.gpu_monitor();
  if (monitor == nullptr) return;
  for (const Gpu& gpu : host.gpus.found) {
    if (const GpuActivity* activity = monitor->activity_of(gpu.uuid))
      add_readings(figures_of_gpu(gpu, *activity), usage[gpu.uuid]);
  }
  for (const auto& [uid, replica] : replicas) {
    if (!replica.containers.empty() && !replica.gpus.empty())
      measure_gpus_of(host, *monitor, replica, query.idle_load, usage[uid]);
  }
}

}  // namespace drover
