#pragma once

#include "model/oam/common.hpp"

namespace drover::oam {

/// On a workload: the scopes that its application has put it in, as JSON.
inline constexpr const char* scopes_annotation = "oam.dev/scopes";

struct SchedulingSpec {
  LabelSelector selector;
  std::vector<Reference> workloads;

  static Kind kind(Maker make);
  static void describe(Fields<SchedulingSpec>& fields);
};
using SchedulingScope = Specified<SchedulingSpec>;

struct NetworkScopeSpec {
  bool is_internal = false;
  std::vector<Reference> workloads;

  static Kind kind(Maker make);
  static void describe(Fields<NetworkScopeSpec>& fields);
};
using NetworkScope = Specified<NetworkScopeSpec>;

struct HealthSpec {
  std::vector<Reference> workloads;
  std::int64_t interval = 0;
  std::int64_t timeout = 0;

  static Kind kind(Maker make);
  static void describe(Fields<HealthSpec>& fields);
};

struct HealthSummary {
  std::string health;
  std::int64_t total = 0;
  std::int64_t healthy = 0;
  std::int64_t unhealthy = 0;
  std::int64_t unknown = 0;

  static void describe(Fields<HealthSummary>& fields);
};

struct WorkloadHealth {
  Reference workload;
  std::string health;
  std::string diagnosis;

  static void describe(Fields<WorkloadHealth>& fields);
};

struct HealthStatus {
  Readiness readiness;
  HealthSummary summary;
  std::vector<WorkloadHealth> workloads;

  static void describe(Fields<HealthStatus>& fields);
};
using HealthScope = Specified<HealthSpec, HealthStatus>;

}  // namespace drover::oam
