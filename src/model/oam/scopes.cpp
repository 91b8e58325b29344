#include "model/oam/scopes.hpp"

namespace drover::oam {
namespace {

constexpr const char* members_in_words = "Its workloads. Drover adds those that applications put in it.";

}  // namespace

Kind SchedulingSpec::kind(Maker make) {
  Kind kind = core_kind("SchedulingScope", "scope",
                        "Keeps its workloads on some nodes, and chooses the class of its claims.", make);
  kind.other_versions.emplace_back("oam.crossplane.io/v1alpha1");
  return kind;
}

void SchedulingSpec::describe(Fields<SchedulingSpec>& fields) {
  fields.add("selector", &SchedulingSpec::selector, "The labels of those nodes and that class.").required();
  fields.add("workloadRefs", &SchedulingSpec::workloads, members_in_words);
}

Kind NetworkScopeSpec::kind(Maker make) {
  return core_kind("NetworkScope", "scope", "Gives its workloads a Network of their own. Only a route leads in.", make);
}

void NetworkScopeSpec::describe(Fields<NetworkScopeSpec>& fields) {
  fields.add("internal", &NetworkScopeSpec::is_internal, "They reach nothing outside it either. It cannot be changed.");
  fields.add("workloadRefs", &NetworkScopeSpec::workloads, members_in_words);
}

Kind HealthSpec::kind(Maker make) {
  return core_kind("HealthScope", "scope", "Sums up the health of its workloads.", make);
}

void HealthSpec::describe(Fields<HealthSpec>& fields) {
  fields.add("workloadRefs", &HealthSpec::workloads, members_in_words).always();
  fields.add("probe-interval", &HealthSpec::interval, "Not needed: each change shows at once.");
  fields.add("probe-timeout", &HealthSpec::timeout, "Not needed, for the same reason.");
}

void HealthSummary::describe(Fields<HealthSummary>& fields) {
  fields.add("healthStatus", &HealthSummary::health, "`HEALTHY` if all are, or else `UNHEALTHY`.");
  fields.add("total", &HealthSummary::total, "How many workloads it has.").always();
  fields.add("healthyWorkloads", &HealthSummary::healthy, "Those that are ready.").always();
  fields.add("unhealthyWorkloads", &HealthSummary::unhealthy, "Those that are not.").always();
  fields.add("unknownWorkloads", &HealthSummary::unknown, "Those that do not exist.").always();
}

void WorkloadHealth::describe(Fields<WorkloadHealth>& fields) {
  fields.add("targetWorkload", &WorkloadHealth::workload, "Which one.");
  fields.add("healthStatus", &WorkloadHealth::health, "`HEALTHY`, `UNHEALTHY` or `UNKNOWN`.");
  fields.add("diagnosis", &WorkloadHealth::diagnosis, "What is amiss.");
}

void HealthStatus::describe(Fields<HealthStatus>& fields) {
  fields.embed(&HealthStatus::readiness);
  fields.add("scopeHealthCondition", &HealthStatus::summary, "All together.");
  fields.add("healthConditions", &HealthStatus::workloads, "One by one.");
}

}  // namespace drover::oam
