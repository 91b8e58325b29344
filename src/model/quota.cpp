#include "model/quota.hpp"

namespace drover {

void AllowedPath::describe(Fields<AllowedPath>& fields) {
  fields.add("path", &AllowedPath::path, "A file or folder of the nodes.").required().check(check_absolute_path);
  fields.add("readOnly", &AllowedPath::read_only, "It may be mounted only for reading.");
  fields.add("below", &AllowedPath::below,
             "What lies below it too. The engine follows links, so whoever can write there can reach any path.");
}

void Allowance::describe(Fields<Allowance>& fields) {
  fields.add("privileged", &Allowance::privileged, "Privileged mode, and with it everything else.");
  fields.add("capabilities", &Allowance::capabilities, "Those that may be added, such as `NET_ADMIN`.");
  fields.add("devices", &Allowance::devices, "The host's devices. Requesting `gpu` needs no allowance.");
  fields.add("hostNamespaces", &Allowance::host_namespaces,
             "The network, process, IPC and other namespaces of the host or of another container.");
  fields.add("engineVolumes", &Allowance::engine_volumes, "Docker volumes by their own names, whoever made them.");
  fields.add("hostPaths", &Allowance::host_paths, "The host paths that may be mounted.");
}

void QuotaSpec::describe(Fields<QuotaSpec>& fields) {
  fields
      .add("limits", &QuotaSpec::limits,
           "On what its placed replicas request in all: `cpu`, `memory`, `gpu`, `replicas` or any counted resource.")
      .check(check_amounts);
  fields.add("defaultPriority", &QuotaSpec::default_priority, "For workloads that give none.").range(0, worst_priority);
  fields.add("bestPriority", &QuotaSpec::best_priority, "The lowest number that a workload may have.")
      .range(0, worst_priority);
  fields.add("allow", &QuotaSpec::allow, "What project tokens may ask of a host.");
  fields.rule([](const QuotaSpec& spec, Faults& faults) {
    if (spec.default_priority && *spec.default_priority < spec.best_priority)
      faults.add("defaultPriority", fmt::format("{} is better than bestPriority, which is {}", *spec.default_priority,
                                                spec.best_priority));
  });
}

const Kind& Quota::info() {
  static const Kind kind{
      "drover.dev", "v1", "Quota", "quotas", {}, true, "What one namespace may use. A namespace has at most one.",
      make};
  return kind;
}

void Quota::describe(Fields<Quota>& fields) { fields.add("spec", &Quota::spec, "The limits.").always(); }

}  // namespace drover
