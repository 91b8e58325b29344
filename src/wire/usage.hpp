#pragma once

#include "model/metric.hpp"

namespace drover::wire {

/// How many requests to a Service are under way at a proxy.
inline constexpr std::string_view open_requests = "open";

/// The metrics of a replica's GPUs. The first three are also those of a single GPU, under its id.
namespace gpu_metrics {
/// In percent: for a replica, the mean of its GPUs.
inline constexpr std::string_view load = "gpuLoad";
/// The bytes in use, and the bytes that there are. Of a shared GPU, a replica has its own processes' and its share.
inline constexpr std::string_view memory = "gpuMemory";
inline constexpr std::string_view capacity = "gpuCapacity";
/// The seconds for which no GPU of the replica has had more than `UsageQuery::idle_load`.
inline constexpr std::string_view idle = "gpuIdle";
}  // namespace gpu_metrics

/// What a server wants measured on a node. Nothing is measured unless it is asked for, and nothing is stored.
struct UsageQuery {
  Strings uids;
  std::vector<Metric> metrics;
  /// Each as `namespace/name`, for a proxy.
  Strings services;
  /// The answer is held back until one of those has a request open, and for this long at most.
  Duration awaits_request{};
  /// Asks for `gpu_metrics` too, of the node's GPUs and of those replicas that have any.
  bool gpus = false;
  std::int64_t idle_load = 0;

  static void describe(Fields<UsageQuery>& fields);
};

struct Reading {
  /// Thousandths of a CPU second, a byte, a request or the metric's own unit.
  std::int64_t millis = 0;
  /// It only grows, and what matters is how fast.
  bool is_counter = false;
  /// The node's uptime, in milliseconds.
  std::int64_t taken = 0;
  std::string error;

  static void describe(Fields<Reading>& fields);
};

/// By a replica's uid or a Service's name, and then by the metric's key.
using Usage = NameMap<NameMap<Reading>>;

}  // namespace drover::wire
