#pragma once

#include "model/object.hpp"
#include "model/resources.hpp"

namespace drover {

inline constexpr std::int64_t usual_priority = 5;
inline constexpr std::int64_t worst_priority = 1000;
/// In bytes. The engine refuses a container whose limit is lower.
inline constexpr std::int64_t least_memory_limit = std::int64_t{6} << 20U;

struct AllowedPath {
  std::string path;
  bool read_only = false;
  bool below = false;

  static void describe(Fields<AllowedPath>& fields);
};

/// What a project token may ask beyond an ordinary container whose terms bind only its own namespace.
struct Allowance {
  bool privileged = false;
  Strings capabilities;
  bool devices = false;
  bool host_namespaces = false;
  bool engine_volumes = false;
  std::vector<AllowedPath> host_paths;
  bool floors = false;
  bool affinity = false;
  bool host_addresses = false;
  std::int64_t processes = 0;

  static void describe(Fields<Allowance>& fields);
};

/// When a Job that leaves its GPUs idle is ended.
struct IdleGpuRule {
  Duration after = 0s;
  std::optional<Duration> warning;
  /// In percent.
  std::int64_t max_load = 0;

  Duration warning_time() const { return warning.value_or(std::min<Duration>(after / 2, 15min)); }
  static void describe(Fields<IdleGpuRule>& fields);
};

/// A namespace that has no Quota is under these defaults.
struct QuotaSpec {
  Amounts limits;
  std::int64_t weight = 1;
  Amounts guarantee;
  Duration min_run_time = 5min;
  std::optional<Duration> default_time;
  std::optional<Duration> max_time;
  std::optional<IdleGpuRule> idle_gpus;
  std::optional<std::int64_t> default_priority;
  std::optional<std::int64_t> best_priority;
  Duration max_stop_time = 2min;
  Quantity default_memory = Quantity::of_bytes(std::int64_t{256} << 20U);
  std::int64_t max_objects = 20'000;
  Quantity max_bytes = Quantity::of_bytes(std::int64_t{64} << 20U);
  Allowance allow;

  static void describe(Fields<QuotaSpec>& fields);
};

/// The lowest priority number that a project token may give. `quota` is null for a namespace that has none.
std::int64_t best_priority_for(const QuotaSpec* quota);

struct Quota : Resource<Quota> {
  QuotaSpec spec;

  static const Kind& info();
  static void describe(Fields<Quota>& fields);
};

}  // namespace drover
