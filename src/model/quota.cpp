#include "model/quota.hpp"

namespace drover {

void AllowedPath::describe(Fields<AllowedPath>& fields) {
  fields.add("path", &AllowedPath::path, "A file or folder of the nodes.").required().check(check_absolute_path);
  fields.add("readOnly", &AllowedPath::read_only, "It may be mounted only for reading.");
  fields.add("below", &AllowedPath::below,
             "What lies below it too. A link that leads out of the allowed paths is refused.");
}

void Allowance::describe(Fields<Allowance>& fields) {
  fields.add("privileged", &Allowance::privileged, "Privileged mode, and with it everything else.");
  fields.add("capabilities", &Allowance::capabilities, "Those that may be added, such as `NET_ADMIN`.");
  fields.add("devices", &Allowance::devices, "The host's devices. Requesting `gpu` needs no allowance.");
  fields.add("hostNamespaces", &Allowance::host_namespaces,
             "The network, process, IPC and other namespaces of the host or of another container.");
  fields.add("engineVolumes", &Allowance::engine_volumes, "Docker volumes by their own names, whoever made them.");
  fields.add("hostPaths", &Allowance::host_paths, "The host paths that may be mounted.");
  fields.add("floors", &Allowance::floors, "Its floors hold against better work of other namespaces too.");
  fields.add("affinity", &Allowance::affinity, "Its affinity sees, and keeps away, other namespaces' replicas too.");
  fields.add("hostAddresses", &Allowance::host_addresses,
             "Its hooks, webhooks and catalogs may be at a server's loopback, or at a server's or a node's address.");
  fields.add("processes", &Allowance::processes, "The highest `PidsLimit`, where that is above the usual one.")
      .range(0, 4'194'304);
}

void IdleGpuRule::describe(Fields<IdleGpuRule>& fields) {
  fields.add("after", &IdleGpuRule::after, "For how long all of a Job's GPUs have been idle when it is ended.")
      .required();
  fields.add("warning", &IdleGpuRule::warning,
             "How long before that it is warned. Default: half of `after`, and at most 15m.");
  fields.add("maxLoad", &IdleGpuRule::max_load, "The highest load, in percent, at which a GPU counts as idle.")
      .range(0, 99);
  fields.rule([](const IdleGpuRule& rule, ValidationErrors& faults) {
    if (rule.after < 2s) {
      faults.add("after", "give at least 2s, since the load is measured once a second");
    } else if (rule.warning_time() <= 0s || rule.warning_time() >= rule.after) {
      faults.add("warning",
                 fmt::format("give more than 0s, and less than after, which is {}", format_duration(rule.after)));
    }
  });
}

void QuotaSpec::describe(Fields<QuotaSpec>& fields) {
  fields
      .add("limits", &QuotaSpec::limits,
           "On what its placed replicas request in all: `cpu`, `memory`, `gpu`, `replicas` or any counted resource.")
      .check(check_amounts);
  fields.add("weight", &QuotaSpec::weight, "Its fair share of the cluster, beside other namespaces' weights.")
      .range(1, 1'000'000);
  fields.add("guarantee", &QuotaSpec::guarantee, "What its Jobs can always get. While idle, it is lent to others.")
      .check(check_amounts);
  fields.add("minRunTime", &QuotaSpec::min_run_time, "How long its Jobs run on lent room before that is taken back.");
  fields.add("defaultTime", &QuotaSpec::default_time, "The `timeLimit` of a Job that gives none. Default: `maxTime`.");
  fields.add("maxTime", &QuotaSpec::max_time, "The longest `timeLimit` that a Job may have.");
  fields.add("idleGpus", &QuotaSpec::idle_gpus, "Ends the Jobs that leave their GPUs idle, after a warning.");
  fields.add("defaultPriority", &QuotaSpec::default_priority, "For workloads that give none.").range(0, worst_priority);
  fields
      .add("bestPriority", &QuotaSpec::best_priority,
           "The lowest number that a workload may have. Without it, a project token's is the default priority.")
      .range(0, worst_priority);
  fields.add("maxStopTime", &QuotaSpec::max_stop_time,
             "The longest that `stop.wait` and `stop.timeout` of a project's replica may be together.");
  fields.add(
      "defaultMemory", &QuotaSpec::default_memory,
      "Under a limit on `memory`, the charge and the limit of a container that states neither request nor limit.");
  fields.add("maxObjects", &QuotaSpec::max_objects, "How many objects a project may keep in the store, replicas too.")
      .range(0, 100'000'000);
  fields.add("maxBytes", &QuotaSpec::max_bytes, "How large those may be in all, as JSON.");
  fields.add("allow", &QuotaSpec::allow, "What project tokens may ask of a host, and of other namespaces.");
  fields.rule([](const QuotaSpec& spec, ValidationErrors& faults) {
    if (spec.default_priority && spec.best_priority && *spec.default_priority < *spec.best_priority)
      faults.add("defaultPriority", fmt::format("{} is better than bestPriority, which is {}", *spec.default_priority,
                                                *spec.best_priority));
    if (spec.default_time == 0s) faults.add("defaultTime", "it must be more than nothing; leave it out for no limit");
    if (spec.max_time == 0s) faults.add("maxTime", "it must be more than nothing; leave it out for no limit");
    if (spec.default_time && spec.max_time && *spec.default_time > *spec.max_time)
      faults.add("defaultTime", fmt::format("{} is longer than maxTime, which is {}",
                                            format_duration(*spec.default_time), format_duration(*spec.max_time)));
    if (spec.default_memory.whole() < least_memory_limit)
      faults.add("defaultMemory", "the engine starts no container with less than 6Mi");
  });
}

std::int64_t best_priority_for(const QuotaSpec* quota) {
  if (quota == nullptr) return usual_priority;
  return quota->best_priority.value_or(quota->default_priority.value_or(usual_priority));
}

const Kind& Quota::info() {
  static const Kind kind{
      "drover.dev", "v1", "Quota", "quotas", {}, true, "What one namespace may use. A namespace has at most one.",
      make};
  return kind;
}

void Quota::describe(Fields<Quota>& fields) { fields.add("spec", &Quota::spec, "The limits.").always(); }

}  // namespace drover
