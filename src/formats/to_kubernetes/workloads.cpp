#include "formats/to_kubernetes/parts.hpp"
#include "model/job.hpp"

namespace drover::to_kubernetes {
namespace {

/// `app` alone will do unless another workload may have the same.
json::object selector_for(const Given& workload, const json::object& labels) {
  json::object selector;
  if (const Given own = workload["spec"]["selector"]) {
    selector["matchLabels"] = string_map(own.text_map());
  } else {
    selector["matchLabels"] = Peek(labels)["app"].text() == workload["metadata"]["name"].text()
                                  ? json::object{{"app", labels.at("app")}}
                                  : labels;
  }
  return selector;
}

void write_strategy(const Given& rollout, std::string_view kind, json::object& spec) {
  const std::string strategy = rollout["strategy"].text("rolling");
  if (strategy != "rolling" && (strategy != "recreate" || kind != "Deployment"))
    rollout["strategy"].drop("Kubernetes rolls it");
  if (kind == "DaemonSet" && rollout["unavailable"]) {
    slot_at(spec, "updateStrategy.rollingUpdate.maxUnavailable") = rollout["unavailable"].json();
    if (rollout["surge"].text() != "0") rollout["surge"].drop("a DaemonSet either surges or stops first");
  }
  if (kind != "Deployment") return;
  if (rollout["paused"].is_true()) spec["paused"] = true;
  if (rollout["deadline"]) spec["progressDeadlineSeconds"] = std::max<std::int64_t>(seconds_in(rollout["deadline"]), 1);
  // A claim is for one node, and its data for one replica at a time.
  const std::vector<Peek> volumes = Peek(spec)["template"]["spec"]["volumes"].items();
  const bool has_data =
      std::ranges::any_of(volumes, [](Peek volume) { return volume["persistentVolumeClaim"].exists(); });
  if (strategy == "recreate") return void(slot_at(spec, "strategy.type") = "Recreate");
  slot_at(spec, "strategy.rollingUpdate.maxSurge") = has_data ? 0 : rollout["surge"] ? rollout["surge"].json() : 1;
  slot_at(spec, "strategy.rollingUpdate.maxUnavailable") = has_data                 ? 1
                                                           : rollout["unavailable"] ? rollout["unavailable"].json()
                                                                                    : 0;
}

void write_count(const Given& given, json::object& spec) {
  const Given replicas = given["replicas"];
  const std::int64_t number = replicas.text() == "auto" ? 2 : replicas.integer().value_or(1);
  const std::int64_t count = std::min(std::max(number, given["atLeast"].integer().value_or(0)),
                                      given["atMost"].integer().value_or(most_replicas));
  if (replicas.text() == "auto") replicas.warn("it becomes 2");
  if (given["per"].text() == "node") return count == 1 ? void() : replicas.warn("a DaemonSet has one on each node");
  if (given["per"].text("cluster") != "cluster") given["per"].drop("the count is for the cluster");
  if (replicas || count != 1) spec["replicas"] = count;
}

void write_schedule(const Given& schedule, json::object& spec) {
  spec["schedule"] = schedule["cron"].text();
  spec["timeZone"] = schedule["timeZone"].text("UTC");
  const std::string overlap = schedule["overlap"].text("skip");
  spec["concurrencyPolicy"] = overlap == "allow" ? "Allow" : overlap == "replace" ? "Replace" : "Forbid";
  if (schedule["paused"].is_true()) spec["suspend"] = true;
  if (schedule["startWithin"]) spec["startingDeadlineSeconds"] = seconds_in(schedule["startWithin"]);
  spec["successfulJobsHistoryLimit"] = spec["failedJobsHistoryLimit"] =
      schedule["keep"].integer().value_or(JobSchedule().keep);
}

}  // namespace

void write_workload(Output& output, const Given& workload) {
  const Given given = workload["spec"];
  const bool is_ordinal = given["identity"].text() == "ordinal";
  const std::string_view kind = is_ordinal ? "StatefulSet" : given["per"].text() == "node" ? "DaemonSet" : "Deployment";
  json::object manifest_template = pod_template(output, workload);
  const json::object selector = selector_for(workload, object_in(manifest_template, "metadata.labels"));
  json::object& spec = object_at(output.add_like("apps/v1", kind, workload), "spec");
  write_count(given, spec);
  if (given["mode"].text() == "manual")
    spec["replicas"] = parse_integer(workload.node()->text_at({"status", "desired"})).value_or(1);
  spec["selector"] = selector;
  spec["template"] = std::move(manifest_template);
  write_strategy(given["rollout"], kind, spec);
  if (is_ordinal && !given["inOrder"].is_true()) spec["podManagementPolicy"] = "Parallel";
  const std::string domain =
      is_ordinal ? given["template"]["containers"].items().front()["docker"]["Domainname"].text() : "";
  if (is_ordinal)
    spec["serviceName"] =
        domain.empty() ? workload["metadata"]["name"].text() : std::string(split(domain, '.').front());
  for (const Given& volume : given["template"]["volumes"].items()) {
    if (!is_ordinal || !volume["perReplica"]) continue;
    append_at(spec, "volumeClaimTemplates",
              json::object{{"metadata", json::object{{"name", volume["name"].text()}}}, {"spec", claim_spec(volume)}});
  }
  if (const std::int64_t floor = given["floor"].integer().value_or(0); floor > 0)
    output.add("policy/v1", "PodDisruptionBudget", workload["metadata"]["name"].text(), workload)["spec"] =
        json::object{{"minAvailable", floor}, {"selector", selector}};
  given["dependsOn"].drop("it starts at once, and is restarted until it works");
}

void write_job(Output& output, const Given& job) {
  const Given given = job["spec"];
  JobSpec counts{.parallelism = given["parallelism"].integer().value_or(1),
                 .completions = given["completions"].integer()};
  if (const Result<JobArray> array = JobArray::parse(given["array"].text())) {
    counts.array = *array;
    if (array->indexes.members().back() != counts.wanted() - 1)
      given["array"].refuse("Kubernetes numbers the indexes from 0, with no gaps");
  }
  given["nodes"].forbid("a Job in Kubernetes does not start or restart its pods together");
  const std::int64_t parallelism = counts.at_once();
  const std::int64_t completions = counts.wanted();
  json::object spec{{counts.array ? "backoffLimitPerIndex" : "backoffLimit", given["retries"].integer().value_or(0)}};
  if (parallelism > 1) spec["parallelism"] = parallelism;
  if (parallelism > 1 || completions > 1 || counts.array) spec["completions"] = completions;
  if (given["deadline"]) spec["activeDeadlineSeconds"] = seconds_in(given["deadline"]);
  if (given["deleteAfter"]) spec["ttlSecondsAfterFinished"] = seconds_in(given["deleteAfter"]);
  if (given["suspend"].is_true()) spec["suspend"] = true;
  if (completions > 1 || counts.array) spec["completionMode"] = "Indexed";
  spec["template"] = pod_template(output, job);
  slot_at(spec, "template.spec.restartPolicy") = "Never";
  for (json::value& container : array_at(object_in(spec, "template.spec"), "containers")) {
    json::object index{{"name", "DROVER_JOB_INDEX"}};
    if (completions > 1) {
      slot_at(index, "valueFrom.fieldRef.fieldPath") =
          "metadata.annotations['batch.kubernetes.io/job-completion-index']";
    } else {
      index["value"] = "0";
    }
    json::array& variables = array_at(container.as_object(), "env");
    variables.insert(variables.begin(), std::move(index));
  }
  given.drop_each("after dependsOn", "it starts at once");
  given["rerun"].drop("delete the Job to run it again");
  if (!given["schedule"]) return void(output.add_like("batch/v1", "Job", job)["spec"] = std::move(spec));
  json::object& scheduled = object_at(output.add_like("batch/v1", "CronJob", job), "spec");
  write_schedule(given["schedule"], scheduled);
  slot_at(scheduled, "jobTemplate.spec") = std::move(spec);
}

}  // namespace drover::to_kubernetes
