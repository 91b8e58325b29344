#pragma once

#include "model/metric.hpp"

namespace drover::wire {

/// How many requests to a Service are under way at a proxy.
inline constexpr std::string_view open_requests = "open";

/// What a server wants measured on a node. Nothing is measured unless it is asked for, and nothing is stored.
struct UsageQuery {
  Strings uids;
  std::vector<Metric> metrics;
  /// Each as `namespace/name`, for a proxy.
  Strings services;
  /// The answer is held back until one of those has a request open, and for this long at most.
  Duration awaits_request{};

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
