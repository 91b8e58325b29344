#include "formats/kubernetes/parts.hpp"
#include "model/autoscaler.hpp"
#include "model/workload.hpp"

namespace drover::kubernetes {
namespace {

/// Where its replicas serve metrics, by the usual annotations or else by their first port.
json::object scrape_of(Peek workload) {
  json::object scrape;
  for (const Peek container : workload["spec"]["template"]["containers"].items()) {
    const Peek said = container["docker"]["Labels"];
    if (const std::optional<std::int64_t> port = parse_integer(said["prometheus.io/port"].text()))
      scrape["port"] = *port;
    if (said["prometheus.io/path"].text().starts_with('/')) scrape["path"] = said["prometheus.io/path"].text();
    for (const Peek port : container["ports"].items()) scrape.emplace("port", port["containerPort"].integer());
  }
  return scrape;
}

/// Empty if Drover cannot measure it.
json::object target_of(const Given& metric, Peek workload) {
  const std::string type = metric["type"].choice("Resource ContainerResource Pods Object External");
  const Given source = metric[type == "Resource"            ? "resource"
                              : type == "ContainerResource" ? "containerResource"
                                                            : "pods"];
  const Given target = source["target"];
  target.pass_over("type");
  const Given percent =
      source["targetAverageUtilization"] ? source["targetAverageUtilization"] : target["averageUtilization"];
  const Given amount = source["targetAverageValue"] ? source["targetAverageValue"] : target["averageValue"];
  json::object policy{{"metric", source["name"].text(source["metricName"].text(source["metric"]["name"].text()))},
                      {"value", percent ? percent.text() + "%" : amount.text()}};
  source["container"].drop("all of a replica's containers are measured together");
  metric.pass_over("object external");
  if (type.ends_with("Resource")) return policy;
  json::object scrape = scrape_of(workload);
  if (const Given labels = source["metric"]["selector"]["matchLabels"])
    scrape["labels"] = string_map(labels.text_map());
  if (type != "Pods" || !scrape.contains("port")) {
    metric.drop(type == "Pods"
                    ? "it is not known on which port the replicas serve it; apply this with its workload, or after it"
                    : "only what the replicas serve themselves is measured; use an Autoscaler's webhook");
    return {};
  }
  source.warn(
      fmt::format("it is read from the replicas' port {}, in Prometheus' format", Peek(scrape)["port"].integer()));
  policy["scrape"] = std::move(scrape);
  return policy;
}

json::object pace_in(const Given& given) {
  json::object pace;
  if (const std::optional<std::int64_t> window = given["stabilizationWindowSeconds"].integer())
    pace["stabilization"] = fmt::format("{}s", *window);
  for (const Given& policy : given["policies"].items()) {
    const std::int64_t value = policy["value"].integer().value_or(0);
    const json::value limit = policy["type"].choice("Pods Percent") == "Percent"
                                  ? json::value(fmt::format("{}%", value))
                                  : json::value(value);
    pace.emplace("per", fmt::format("{}s", policy["periodSeconds"].integer().value_or(60)));
    if (!pace.emplace("limit", limit).second) policy.drop("the first policy holds");
  }
  if (given["selectPolicy"].choice("Max Min Disabled") == "Disabled") pace["limit"] = 0;
  given["tolerance"].drop("a metric may be 10% off its target");
  return pace;
}

std::int64_t amount_of(const Given& portion, std::int64_t whole) {
  const json::value given = portion_in(portion, 0);
  const std::string text = Peek(given).text();
  return text.empty() ? Peek(given).integer()
                      : CountOrPercent{std::clamp<std::int64_t>(
                                           parse_integer(text.substr(0, text.size() - 1)).value_or(0), 0, 100),
                                       true}
                            .at_least_of(whole);
}

/// The count that a floor must leave room under.
std::int64_t least_count(const Bundle& bundle, Peek workload) {
  for (const Document& other : bundle.conversion.documents) {
    const Peek spec = Peek(other.body)["spec"];
    if (other.kind() == Autoscaler::info().name && spec["workload"].text() == workload["metadata"]["name"].text())
      return spec["min"].exists() ? spec["min"].integer() : 1;
  }
  return workload["spec"]["replicas"].exists() ? workload["spec"]["replicas"].integer() : 1;
}

/// Nothing if it can have none.
std::optional<std::int64_t> floor_for(const Bundle& bundle, const Given& budget, Peek workload) {
  const std::string name = workload["metadata"]["name"].text();
  const Given limit = budget["minAvailable"] ? budget["minAvailable"] : budget["maxUnavailable"];
  const std::int64_t count = least_count(bundle, workload);
  const std::int64_t floor = budget["minAvailable"] ? amount_of(limit, count) : count - amount_of(limit, count);
  if (workload["spec"]["per"].exists() || workload["spec"]["rollout"]["strategy"].text() == "recreate") {
    limit.warn(
        fmt::format("{} gets no floor, since {}", name,
                    workload["spec"]["per"].exists() ? "its count follows the nodes" : "an update stops all of it"));
    return std::nullopt;
  }
  // Unlike a budget, a floor binds updates too.
  const std::vector<Peek> volumes = workload["spec"]["template"]["volumes"].items();
  const auto is_data = [](Peek volume) {
    return !volume["secret"].exists() && !volume["configMap"].exists() && !volume["emptyDir"].exists();
  };
  const bool stops_first = workload["spec"]["identity"].exists() || std::ranges::any_of(volumes, is_data) ||
                           workload["spec"]["rollout"]["surge"].exists();
  const std::int64_t most = std::max<std::int64_t>(count - (stops_first ? 1 : 0), 0);
  if (floor > most) limit.warn(fmt::format("the floor of {} is {}, so that it can still be updated", name, most));
  return std::clamp<std::int64_t>(floor, 0, most);
}

}  // namespace

void read_autoscaler(Bundle& bundle, Manifest& manifest) {
  const Given given = manifest.spec();
  const Given reference = given["scaleTargetRef"];
  reference.pass_over("apiVersion");
  const std::string name = tidy_name(reference["name"].text(), longest_workload_name);
  const Manifest* beside = bundle.find(reference["kind"].text(), reference["name"].text(), manifest);
  const Peek workload =
      beside != nullptr && beside->made != nullptr
          ? Peek(beside->made->body)
          : bundle.conversion.environment.object(Workload::info(), bundle.namespace_of(manifest), name);
  json::object spec{{"workload", name},
                    {"min", given["minReplicas"].integer().value_or(1)},
                    {"max", given["maxReplicas"].integer().value_or(0)}};
  const auto add = [&spec](json::object target) {
    json::object policy;
    policy["target"] = std::move(target);
    append_at(spec, "policies", std::move(policy));
  };
  const std::string usual_target = given["targetCPUUtilizationPercentage"].text("80") + "%";
  if (given["metrics"].is_blank()) add({{"metric", "cpu"}, {"value", usual_target}});
  for (const Given& metric : given["metrics"].items()) {
    if (json::object target = target_of(metric, workload); !target.empty()) add(std::move(target));
  }
  for (const auto& [key, field] : {std::pair("scaleUp", "up"), std::pair("scaleDown", "down")}) {
    if (json::object pace = pace_in(given["behavior"][key]); !pace.empty()) spec[field] = std::move(pace);
  }
  if (!spec.contains("policies"))
    return manifest.whole.warn("it is left out, since none of its metrics can be measured");
  bundle.emit(manifest, Autoscaler::info()).spec() = std::move(spec);
}

void read_budget(Bundle& bundle, Manifest& manifest) {
  const Given budget = manifest.spec();
  // A replica that is not ready may always go.
  budget.pass_over("minAvailable maxUnavailable unhealthyPodEvictionPolicy");
  (void)selects(budget["selector"], {});
  const auto is_chosen = [&](Peek workload) {
    return selects(budget["selector"], workload["spec"]["template"]["labels"].texts());
  };
  std::int64_t chosen = 0;
  for (const Manifest& other : bundle.manifests) {
    if (other.made == nullptr || other.made->kind() != Workload::info().name ||
        bundle.namespace_of(other) != bundle.namespace_of(manifest) || !is_chosen(Peek(other.made->body)))
      continue;
    ++chosen;
    if (const auto floor = floor_for(bundle, budget, Peek(other.made->body))) other.made->spec()["floor"] = *floor;
  }
  for (const Peek live : chosen > 0
                             ? std::vector<Peek>()
                             : bundle.conversion.environment.objects(Workload::info(), bundle.namespace_of(manifest))) {
    if (live["spec"]["mode"].exists() || !is_chosen(live)) continue;
    ++chosen;
    if (const auto floor = floor_for(bundle, budget, live))
      bundle.conversion.amend(Workload::info(), live["metadata"]["name"].text(), manifest.ns, manifest.whole)
          .spec()["floor"] = *floor;
  }
  if (chosen == 0)
    manifest.whole.warn("it is left out, since it selects no workload; apply it with its workload, or after it");
  if (chosen > 1) budget["selector"].warn("each of the workloads that it selects gets a floor of its own");
}

}  // namespace drover::kubernetes
