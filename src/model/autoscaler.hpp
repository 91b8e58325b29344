#pragma once

#include "model/metric.hpp"
#include "model/object.hpp"
#include "model/portion.hpp"

namespace drover {

struct TargetPolicy : Metric {
  Level value;

  static void describe(Fields<TargetPolicy>& fields);
};

struct StepRule {
  std::optional<Level> above;
  std::optional<Level> below;
  std::int64_t add = 0;

  Level level() const { return above.value_or(below.value_or(Level())); }

  static void describe(Fields<StepRule>& fields);
};

struct StepsPolicy : Metric {
  std::vector<StepRule> rules;

  static void describe(Fields<StepsPolicy>& fields);
};

struct SchedulePolicy {
  std::string cron;
  std::string time_zone = "UTC";
  Duration length{};
  std::int64_t replicas = 0;

  static void describe(Fields<SchedulePolicy>& fields);
};

struct WebhookPolicy {
  std::string url;
  Duration timeout = 5s;

  static void describe(Fields<WebhookPolicy>& fields);
};

struct ScalingPolicy {
  std::optional<TargetPolicy> target;
  std::optional<StepsPolicy> steps;
  std::optional<SchedulePolicy> schedule;
  std::optional<WebhookPolicy> webhook;

  /// The metric of a `target` or `steps` policy, and null for the others.
  const Metric* metric() const;

  static void describe(Fields<ScalingPolicy>& fields);
};

/// How fast the count may move in one direction.
struct ScalingRate {
  std::optional<Duration> stabilization;
  std::optional<CountOrPercent> limit;
  Duration per = 1min;

  static void describe(Fields<ScalingRate>& fields);
};

struct AutoscalerSpec {
  std::string workload;
  std::int64_t min = 1;
  std::int64_t max = 0;
  std::vector<ScalingPolicy> policies;
  bool sizes_separately = false;
  std::int64_t tolerance = 10;
  Duration interval = 10s;
  Duration warm_up = 30s;
  ScalingRate up;
  ScalingRate down;

  Duration up_window() const { return up.stabilization.value_or(0s); }
  Duration down_window() const { return down.stabilization.value_or(5min); }

  static void describe(Fields<AutoscalerSpec>& fields);
};

struct CountChange {
  Time time;
  std::int64_t from = 0;
  std::int64_t to = 0;
  /// The node or the group, if each is sized by itself.
  std::string share;

  static void describe(Fields<CountChange>& fields);
};

struct AutoscalerStatus {
  std::string problem;
  std::vector<CountChange> changes;
  NameMap<std::int64_t> counts;
  Strings arithmetic;

  static void describe(Fields<AutoscalerStatus>& fields);
};

struct Autoscaler : Resource<Autoscaler> {
  AutoscalerSpec spec;
  AutoscalerStatus status;

  static const Kind& info();
  static void describe(Fields<Autoscaler>& fields);
};

}  // namespace drover
