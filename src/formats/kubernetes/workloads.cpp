#include "formats/kubernetes/parts.hpp"
#include "model/job.hpp"
#include "model/selector.hpp"

namespace drover::kubernetes {
namespace {

constexpr std::size_t longest_job_name = 53;
constexpr std::size_t longest_schedule_name = 42;

std::string seconds(std::int64_t count) {
  return format_duration(std::chrono::seconds(std::max<std::int64_t>(count, 0)));
}

Pod pod_in(Bundle& bundle, const Manifest& manifest, Document& owner, const Given& pod) {
  const Given metadata = pod["metadata"];
  metadata.pass_over("name namespace generateName creationTimestamp");
  if (!pod["spec"]) pod["spec"].refuse("this field is required");
  owner.origins["spec.template"] = pod["spec"].node();
  owner.origins["spec.template.labels"] = metadata["labels"].node();
  return {bundle, manifest, owner, pod["spec"], metadata["labels"].text_map(), metadata["annotations"].text_map()};
}

void read_pace(const Given& rolling, const json::value& usual_surge, const json::value& usual_unavailable,
               json::object& spec) {
  const json::value surge = portion_in(rolling["maxSurge"], usual_surge);
  const json::value unavailable = portion_in(rolling["maxUnavailable"], usual_unavailable);
  if (surge != 1) slot_at(spec, "rollout.surge") = surge;
  if (unavailable != 0) slot_at(spec, "rollout.unavailable") = unavailable;
}

void read_deployment(const Given& given, json::object& spec) {
  const Given strategy = given["strategy"];
  if (strategy["type"].choice("RollingUpdate Recreate") == "Recreate") slot_at(spec, "rollout.strategy") = "recreate";
  if (const Given rolling = strategy["rollingUpdate"]; rolling && !Peek(spec)["rollout"]["strategy"].exists())
    read_pace(rolling, "25%", "25%", spec);
  if (given["paused"].is_true()) slot_at(spec, "rollout.paused") = true;
  const std::int64_t deadline = given["progressDeadlineSeconds"].integer().value_or(600);
  if (deadline != 600) slot_at(spec, "rollout.deadline") = seconds(deadline);
  if (std::chrono::seconds(deadline) <= RolloutPolicy().verify) slot_at(spec, "rollout.verify") = "0s";
}

/// Gives its `rollingUpdate`.
Given read_update_strategy(const Given& given, json::object& spec) {
  const Given strategy = given["updateStrategy"];
  if (strategy["type"].choice("RollingUpdate OnDelete") == "OnDelete") {
    slot_at(spec, "rollout.paused") = true;
    strategy["type"].warn("a change waits for drover rollout resume, and not for each replica's deletion");
  }
  return strategy["rollingUpdate"];
}

void read_stateful_set(const Given& given, json::object& spec) {
  spec["identity"] = "ordinal";
  if (given["podManagementPolicy"].choice("OrderedReady Parallel") != "Parallel") spec["inOrder"] = true;
  const Given rolling = read_update_strategy(given, spec);
  if (rolling["maxUnavailable"]) slot_at(spec, "rollout.unavailable") = portion_in(rolling["maxUnavailable"], 1);
  if (const std::int64_t partition = rolling["partition"].integer().value_or(0); partition > 0) {
    const std::int64_t updated = given["replicas"].integer().value_or(1) - partition;
    if (updated > 0) slot_at(spec, "rollout.strategy") = "canary";
    if (updated > 0) {
      append_at(spec, "rollout.steps", json::object{{"replicas", updated}});
    } else {
      slot_at(spec, "rollout.paused") = true;
    }
  }
  if (given["ordinals"]["start"].integer() > 0)
    given["ordinals"]["start"].refuse("its replicas would be numbered from 0");
  for (const auto& [occasion, policy] : given["persistentVolumeClaimRetentionPolicy"].members()) {
    if (policy.text() == "Delete") policy.drop("data stays until drover delete volume --data");
  }
}

/// With a limit for each index, a Job's indexes fail apart, as those of an array do.
void read_job_as_array(const Given& given, json::object& spec) {
  const std::int64_t completions = given["completions"].integer().value_or(0);
  const std::int64_t at_once = std::min(given["parallelism"].integer().value_or(1), completions);
  if (given["completionMode"].text() != "Indexed" || completions < 1)
    return given["backoffLimitPerIndex"].refuse("it needs completionMode: Indexed, and completions");
  spec["array"] = fmt::format("0-{}%{}", completions - 1, at_once);
  if (const std::int64_t retries = given["backoffLimitPerIndex"].integer().value_or(0); retries != 0)
    spec["retries"] = std::min(retries, most_replicas);
  // Kubernetes fills in the largest number that it has.
  if (given["backoffLimit"].integer().value_or(most_replicas) < most_replicas)
    given["backoffLimit"].refuse("failures are counted only for each index");
  if (given["maxFailedIndexes"].integer().value_or(completions) < completions)
    given["maxFailedIndexes"].refuse("all indexes would run, however many fail");
}

void read_job_counts(const Given& given, json::object& spec) {
  for (const char* key : {"parallelism", "completions"}) {
    if (const std::optional<std::int64_t> count = given[key].integer(); count && count != 1) spec[key] = *count;
  }
  if (given["completions"].integer() == 1 && spec.contains("parallelism")) spec["completions"] = 1;
  if (const std::int64_t retries = given["backoffLimit"].integer().value_or(6); retries != 0)
    spec["retries"] = std::min(retries, most_replicas);
  if (given["maxFailedIndexes"]) given["maxFailedIndexes"].refuse("it needs backoffLimitPerIndex");
}

void read_job_spec(const Given& given, json::object& spec) {
  if (given["backoffLimitPerIndex"]) {
    read_job_as_array(given, spec);
  } else {
    read_job_counts(given, spec);
  }
  for (const auto& [key, field] :
       {std::pair("activeDeadlineSeconds", "deadline"), std::pair("ttlSecondsAfterFinished", "deleteAfter")}) {
    if (const std::optional<std::int64_t> count = given[key].integer()) spec[field] = seconds(*count);
  }
  given.pass_over("selector manualSelector");
  if (given["suspend"].is_true()) spec["suspend"] = true;
  for (const char* key : {"podFailurePolicy", "successPolicy"}) {
    if (given[key]) given[key].refuse("every failure counts against backoffLimit, and all completions must succeed");
  }
  if (given["managedBy"].text() != "kubernetes.io/job-controller")
    given["managedBy"].forbid("Drover would run it, and not leave it to another controller");
  if (given["podReplacementPolicy"].text() != "Failed")
    given["podReplacementPolicy"].drop("a replica is replaced once it has exited");
}

void read_schedule(const Given& given, json::object& spec) {
  std::string cron(trim(given["schedule"].text()));
  std::string zone = given["timeZone"].text();
  if (const auto halves = cut(cron, ' '); halves && (cron.starts_with("TZ=") || cron.starts_with("CRON_TZ="))) {
    zone = split(halves->first, '=').back();
    cron = std::string(halves->second);
  }
  std::ranges::replace(cron, '?', '*');
  json::object& schedule = object_at(spec, "schedule");
  schedule["cron"] = cron == "@annually" ? "@yearly" : cron == "@midnight" ? "@daily" : cron;
  if (!zone.empty()) schedule["timeZone"] = zone;
  const std::string policy = given["concurrencyPolicy"].choice("Allow Forbid Replace");
  if (policy != "Forbid") schedule["overlap"] = policy == "Replace" ? "replace" : "allow";
  if (given["suspend"].is_true()) schedule["paused"] = true;
  const std::int64_t keep = std::max(given["successfulJobsHistoryLimit"].integer().value_or(3),
                                     given["failedJobsHistoryLimit"].integer().value_or(1));
  if (keep != JobSchedule().keep) schedule["keep"] = keep;
  if (const std::optional<std::int64_t> count = given["startingDeadlineSeconds"].integer())
    schedule["startWithin"] = seconds(std::max<std::int64_t>(*count, 1));
}

void rerun_if_hook(const Manifest& manifest, json::object& spec) {
  if (!manifest.whole.node()->text_at({"metadata", "annotations", "helm.sh/hook"}).empty()) spec["rerun"] = true;
}

}  // namespace

void read_controller(Bundle& bundle, Manifest& manifest) {
  Document& owner = bundle.emit(manifest, Workload::info(), longest_workload_name);
  const Given given = manifest.spec();
  json::object& spec = owner.spec();
  if (manifest.kind == "DaemonSet") {
    spec["per"] = "node";
    read_pace(read_update_strategy(given, spec), 0, 1, spec);
  } else if (const std::optional<std::int64_t> replicas = given["replicas"].integer()) {
    spec["replicas"] = *replicas;
  }
  if (manifest.kind == "Deployment") read_deployment(given, spec);
  if (manifest.kind == "StatefulSet") read_stateful_set(given, spec);
  if (given["minReadySeconds"].integer() > 0) given["minReadySeconds"].drop("a replica counts as soon as it is ready");
  if (given["revisionHistoryLimit"].integer().value_or(10) != 10)
    given["revisionHistoryLimit"].drop("ten revisions are kept");

  Pod pod = pod_in(bundle, manifest, owner, given["template"]);
  const Given selector = given["selector"];
  if (selector && !(manifest.kind == "ReplicationController" ? has_labels(pod.labels, selector.text_map())
                                                             : selects(selector, pod.labels)))
    selector.refuse("it does not match the template's labels");
  pod.spec["restartPolicy"].choice("Always");
  read_pod(pod);
}

void read_job(Bundle& bundle, Manifest& manifest) {
  const bool is_scheduled = manifest.kind == "CronJob";
  Document& owner = bundle.emit(manifest, Job::info(), is_scheduled ? longest_schedule_name : longest_job_name);
  const Given given = is_scheduled ? manifest.spec()["jobTemplate"]["spec"] : manifest.spec();
  if (is_scheduled) {
    read_schedule(manifest.spec(), owner.spec());
    const Given metadata = manifest.spec()["jobTemplate"]["metadata"];
    for (const auto& [key, value] : metadata["labels"].text_map())
      object_in(owner.body, "metadata.labels").emplace(key, value);
    metadata.pass_over("name creationTimestamp");
    metadata["annotations"].drop("the Jobs that a schedule makes have its labels alone");
  }
  read_job_spec(given, owner.spec());
  rerun_if_hook(manifest, owner.spec());
  Pod pod = pod_in(bundle, manifest, owner, given["template"]);
  pod.is_indexed = given["completionMode"].choice("NonIndexed Indexed") == "Indexed";
  pod.spec["restartPolicy"].choice("Never OnFailure");
  read_pod(pod);
}

void read_bare_pod(Bundle& bundle, Manifest& manifest) {
  const std::string policy = manifest.spec()["restartPolicy"].choice("Always OnFailure Never");
  const bool ends = policy == "OnFailure" || policy == "Never";
  Document& owner =
      bundle.emit(manifest, ends ? Job::info() : Workload::info(), ends ? longest_job_name : longest_workload_name);
  if (policy == "OnFailure") owner.spec()["retries"] = most_replicas;
  if (ends) rerun_if_hook(manifest, owner.spec());
  Pod pod = pod_in(bundle, manifest, owner, manifest.whole);
  std::erase_if(pod.annotations, [](const auto& one) { return one.first.ends_with("/last-applied-configuration"); });
  read_pod(pod);
}

}  // namespace drover::kubernetes
