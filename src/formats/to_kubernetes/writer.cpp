#include "formats/to_kubernetes/writer.hpp"

#include "formats/to_kubernetes/parts.hpp"

namespace drover::to_kubernetes {
namespace {

/// So that each value is read as a file's would be, and is told of at the place that it came from.
YamlNode::Ptr node_for(const json::value& value, const Document& document, const std::string& path) {
  const auto [origin, position] = document.origin_of(path);
  const auto node = std::make_shared<YamlNode>(YamlNode{.file = origin->file, .position = position});
  if (const json::object* members = value.if_object()) {
    node->shape = YamlNode::Shape::mapping;
    for (const auto& member : *members) {
      const YamlNode::Ptr inner =
          node_for(member.value(), document,
                   fmt::format("{}{}{}", path, path.empty() ? "" : ".", std::string_view(member.key())));
      node->members.push_back({member.key(), inner->position, inner});
    }
  } else if (const json::array* items = value.if_array()) {
    node->shape = YamlNode::Shape::list;
    for (const json::value& item : *items)
      node->items.push_back(node_for(item, document, fmt::format("{}[{}]", path, node->items.size())));
  } else {
    node->plain = !value.is_string();
    node->text = node->plain ? to_json(value) : Peek(value).text();
  }
  return node;
}

json::object metric_for(const Given& target) {
  const std::string name = target["metric"].text();
  const std::string value = target["value"].text();
  json::object goal{{"type", value.ends_with('%') ? "Utilization" : "AverageValue"}};
  if (value.ends_with('%')) {
    goal["averageUtilization"] = Quantity::parse(value.substr(0, value.size() - 1)).value_or(Quantity()).whole();
  } else {
    goal["averageValue"] = value;
  }
  if (is_among(name, "cpu memory") && !target["scrape"])
    return {{"type", "Resource"}, {"resource", json::object{{"name", name}, {"target", goal}}}};
  target["metric"].warn("Kubernetes needs an adapter that serves this metric");
  json::object metric{{"type", "Pods"}};
  slot_at(metric, "pods.metric.name") = name;
  slot_at(metric, "pods.target") = goal;
  return metric;
}

void write_autoscaler(Output& output, const Given& autoscaler, const std::vector<Given>& all) {
  const Given given = autoscaler["spec"];
  const bool is_ordinal = std::ranges::any_of(all, [&](const Given& other) {
    return other.node()->text_at({"metadata", "name"}) == given["workload"].text() &&
           other.node()->text_at({"spec", "identity"}) == "ordinal";
  });
  json::object spec{{"scaleTargetRef", json::object{{"apiVersion", "apps/v1"},
                                                    {"kind", is_ordinal ? "StatefulSet" : "Deployment"},
                                                    {"name", given["workload"].text()}}},
                    {"minReplicas", std::max<std::int64_t>(given["min"].integer().value_or(1), 1)},
                    {"maxReplicas", given["max"].integer().value_or(1)}};
  if (given["min"].integer() == 0) given["min"].warn("Kubernetes keeps one replica at least");
  for (const Given& policy : given["policies"].items()) {
    if (policy["target"]) append_at(spec, "metrics", metric_for(policy["target"]));
  }
  for (const auto& [ours, theirs] : {std::pair("up", "behavior.scaleUp"), std::pair("down", "behavior.scaleDown")}) {
    const Given pace = given[ours];
    const std::string limit = pace["limit"].text();
    if (pace["stabilization"])
      object_in(spec, theirs)["stabilizationWindowSeconds"] =
          std::min<std::int64_t>(seconds_in(pace["stabilization"]), 3600);
    const std::int64_t amount = parse_integer(split(limit, '%').front()).value_or(-1);
    if (amount == 0) object_in(spec, theirs)["selectPolicy"] = "Disabled";
    if (amount > 0)
      append_at(object_in(spec, theirs), "policies",
                json::object{
                    {"type", limit.ends_with('%') ? "Percent" : "Pods"},
                    {"value", amount},
                    {"periodSeconds", pace["per"] ? std::clamp<std::int64_t>(seconds_in(pace["per"]), 1, 1800) : 60}});
  }
  if (!spec.contains("metrics")) return autoscaler.drop("Kubernetes scales only toward a target");
  output.add_like("autoscaling/v2", "HorizontalPodAutoscaler", autoscaler)["spec"] = std::move(spec);
}

void write_quota(Output& output, const Given& quota) {
  json::object& hard = object_in(output.add_like("v1", "ResourceQuota", quota), "spec.hard");
  for (const auto& [name, limit] : quota["spec"]["limits"].members()) {
    if (!is_among(name, "cpu memory gpu replicas") && !cut(name, '/')) {
      limit.drop("Kubernetes counts only resources with a prefix");
    } else {
      hard[name == "replicas" ? "pods" : name == "gpu" ? "requests.nvidia.com/gpu" : "requests." + name] = limit.text();
    }
  }
}

/// Why a Workload or a Job, as `drover get` prints it, must not run in Kubernetes. Empty if it should.
std::string_view reason_to_leave_out(const Given& whole) {
  const YamlNode& node = *whole.node();
  const YamlNode* owners = node.find("metadata")->find("ownerReferences");
  const auto is_job = [](const YamlNode::Ptr& owner) { return owner->text_at({"kind"}) == "Job"; };
  if (node.text_at({"spec", "mode"}) == "job")
    return "it runs the replicas of a Job; convert what drover get jobs prints";
  if (owners != nullptr && std::ranges::any_of(owners->items, is_job)) return "its schedule makes its like";
  if (is_among(node.text_at({"status", "phase"}), "Succeeded Failed")) return "it has ended, and would run again";
  if (node.text_at({"status", "desired"}) != "0") return "";
  if (!node.text_at({"status", "done"}).empty()) return "it is done, and would run again and again";
  return node.text_at({"spec", "mode"}) == "manual" ? "none of its containers runs" : "";
}

void write_plain(Output& output, const Given& whole, const std::string& kind) {
  json::object& manifest = output.add_like("v1", kind, whole);
  if (whole["type"].text("Opaque") != "Opaque") manifest["type"] = whole["type"].text();
  for (const char* field : {"data", "stringData", "binaryData"}) {
    if (whole[field]) manifest[field] = string_map(whole[field].text_map());
  }
}

}  // namespace

std::int64_t seconds_in(const Given& duration) {
  return std::chrono::ceil<std::chrono::seconds>(duration.duration().value_or(0s)).count();
}

json::object& Output::add(std::string_view api_version, std::string_view kind, const std::string& name,
                          const Given& of) {
  json::object& manifest = manifests.emplace_back(json::object{{"apiVersion", api_version}, {"kind", kind}});
  slot_at(manifest, "metadata.name") = name;
  if (const Given ns = of["metadata"]["namespace"]; ns && kind != "PriorityClass")
    slot_at(manifest, "metadata.namespace") = ns.text();
  return manifest;
}

json::object& Output::add_like(std::string_view api_version, std::string_view kind, const Given& of) {
  json::object& manifest = add(api_version, kind, of["metadata"]["name"].text(), of);
  for (const char* field : {"labels", "annotations"}) {
    for (const auto& [key, value] : of["metadata"][field].text_map()) {
      if (!key.starts_with(own_label_prefix)) object_at(object_at(manifest, "metadata"), field)[key] = value;
    }
  }
  return manifest;
}

bool Output::has(std::string_view kind, const std::string& name, const Given& of) const {
  return std::ranges::any_of(manifests, [&](const json::object& one) {
    const Peek metadata = Peek(one)["metadata"];
    return Peek(one)["kind"].text() == kind && metadata["name"].text() == name &&
           (kind == "PriorityClass" || metadata["namespace"].text() == of["metadata"]["namespace"].text());
  });
}

json::object claim_spec(const Given& use) {
  use.warn("its claim asks for 1Gi and starts empty; set the size that it needs, and copy the data");
  json::object spec{{"accessModes", string_list({"ReadWriteOnce"})}};
  slot_at(spec, "resources.requests.storage") = "1Gi";
  return spec;
}

void Output::need_claim(const std::string& name, const Given& of, const Given& use) {
  if (!has("PersistentVolumeClaim", name, of)) add("v1", "PersistentVolumeClaim", name, of)["spec"] = claim_spec(use);
}

std::vector<json::object> write(Conversion& conversion) {
  std::vector<Given> all;
  for (const Document& document : conversion.documents) {
    const Given& whole = all.emplace_back(conversion.diagnostics, node_for(document.body, document, ""),
                                          qualified(lowercase(document.kind()), document.name()));
    whole.pass_over("apiVersion kind status");
    whole["metadata"].pass_over("name namespace labels annotations uid resourceVersion generation creationTimestamp");
  }
  // What others refer to comes first, and a Service has its name before an alias asks for that.
  std::ranges::stable_sort(all, {}, [](const Given& one) {
    return one["kind"].text() == "Namespace" ? 0 : is_among(one["kind"].text(), "Workload Job Autoscaler") ? 2 : 1;
  });
  Output output;
  for (const Given& whole : all) {
    const std::string kind = whole["kind"].text();
    if (is_among(kind, "Namespace Secret ConfigMap")) {
      write_plain(output, whole, kind);
    } else if (const std::string_view reason = is_among(kind, "Workload Job") ? reason_to_leave_out(whole) : "";
               !reason.empty()) {
      whole.drop(reason);
      (void)whole.members();
      (void)whole["metadata"].members();
    } else if (kind == "Workload" || kind == "Job") {
      if (kind == "Job") {
        write_job(output, whole);
      } else {
        write_workload(output, whole);
      }
    } else if (kind == "Service") {
      write_service(output, whole);
    } else if (kind == "NetworkPolicy") {
      output.add_like("networking.k8s.io/v1", kind, whole)["spec"] = whole["spec"].json();
    } else if (kind == "Autoscaler") {
      write_autoscaler(output, whole, all);
    } else if (kind == "Quota") {
      write_quota(output, whole);
    } else if (kind == "Volume") {
      whole["spec"].pass_over("engineName external");
      output.add_like("v1", "PersistentVolumeClaim", whole)["spec"] = claim_spec(whole);
    } else {
      whole.drop(kind == "Network" ? "all pods reach each other, unless you add a NetworkPolicy"
                                   : "Kubernetes has nothing like it");
      (void)whole.members();
    }
  }
  conversion.diagnostics.report_unread("Kubernetes has nothing like it");
  return {output.manifests.begin(), output.manifests.end()};
}

}  // namespace drover::to_kubernetes
