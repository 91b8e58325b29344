#include "model/container.hpp"

#include "formats/kubernetes/parts.hpp"

namespace drover::kubernetes {
namespace {

/// For the fields that Drover spells as Kubernetes does.
Peek schema_of(std::string_view field) {
  static const json::object schema = type_of<Container>().schema();
  return Peek(schema)["properties"][field];
}

void read_variable(const Pod& pod, const Given& container, const Given& given, json::object& made) {
  json::object variable{{"name", given["name"].text()}};
  if (!given["value"].text().empty()) variable["value"] = given["value"].text();
  const Given from = given["valueFrom"];
  for (const char* key : {"secretKeyRef", "configMapKeyRef"}) {
    if (from[key])
      object_at(variable, "valueFrom")[key] =
          from[key].json(schema_of("env")["items"]["properties"]["valueFrom"]["properties"][key]);
  }
  if (const Given reference = from["fieldRef"]) {
    reference.pass_over("apiVersion");
    std::string path = reference["fieldPath"].text();
    if (path.ends_with("IPs")) path.pop_back();
    const bool is_own_name = path.ends_with("/pod-name']");
    if (is_own_name) path = "metadata.name";
    const std::optional<std::string> fixed = is_own_name ? std::nullopt : fixed_field(pod, reference["fieldPath"]);
    if (fixed) {
      variable["value"] = *fixed;
    } else {
      slot_at(variable, "valueFrom.fieldRef.fieldPath") = path;
    }
  }
  if (const Given reference = from["resourceFieldRef"]) {
    const std::optional<std::string> amount = resource_field(pod, reference, container["name"].text());
    if (!amount) return reference.warn("the container has no such limit, so the variable is not set");
    variable["value"] = *amount;
  }
  from["fileKeyRef"].forbid("a variable cannot come from a file in a volume");
  append_at(made, "env", std::move(variable));
}

/// Whether Kubernetes would replace anything. `$(date)` in a script is left as it is.
bool has_references(Peek container) {
  NameMap<std::string> known;
  Strings texts;
  for (const Peek variable : container["env"].items()) {
    known[variable["name"].text()] = "";
    texts.push_back(variable["value"].text());
  }
  for (const char* key : {"command", "args"}) {
    for (const Peek word : container[key].items()) texts.push_back(word.text());
  }
  return std::ranges::any_of(texts, [&](const std::string& text) {
    return expand_references(text, known) != text || (container["envFrom"].exists() && text.find("$(") != text.npos);
  });
}

void read_ports(const Pod& pod, const Given& given, json::object& made) {
  for (const Given& port : given["ports"].items()) {
    json::object one;
    if (!port["name"].is_blank()) one["name"] = port["name"].text();
    one["containerPort"] = port["containerPort"].integer().value_or(0);
    const bool is_mapped = port["hostPort"].integer() > 0 && !pod.spec["hostNetwork"].is_true();
    if (is_mapped) one["hostPort"] = port["hostPort"].integer().value_or(0);
    if (!port["hostIP"].is_blank() && is_mapped) one["hostIP"] = port["hostIP"].text();
    if (port["protocol"].text("TCP") != "TCP") one["protocol"] = port["protocol"].text();
    append_at(made, "ports", std::move(one));
  }
}

void read_resources(const Given& resources, json::object& made) {
  for (const char* side : {"requests", "limits"}) {
    for (const auto& [name, amount] : resources[side].members()) {
      if (name == "ephemeral-storage" || name.starts_with("hugepages-")) {
        amount.drop("nodes do not count it");
      } else if (const Result<Quantity> size = Quantity::parse(amount.text());
                 size && name == "memory" && amount.text().ends_with('m') && size->whole() > (1 << 20)) {
        // kube-apiserver prints 0.1Gi in thousandths of a byte, so round to whole bytes.
        object_at(object_at(made, "resources"), side)[name] = Quantity::of_bytes(size->whole()).text();
      } else if (amount) {
        object_at(object_at(made, "resources"), side)[name == "nvidia.com/gpu" ? "gpu" : name] = amount.text();
      }
    }
  }
  resources["claims"].drop("ask for nvidia.com/gpu, or another counted resource");
}

}  // namespace

std::optional<std::string> fixed_field(const Pod& pod, const Given& path) {
  const std::string text = path.text();
  for (const auto& [prefix, values] : {std::pair(std::string_view("metadata.labels['"), &pod.labels),
                                       std::pair(std::string_view("metadata.annotations['"), &pod.annotations)}) {
    if (!text.starts_with(prefix)) continue;
    const std::string key = text.substr(prefix.size(), text.rfind('\'') - prefix.size());
    const std::string* value = lookup(*values, key);
    if (value == nullptr) path.warn("the template has no such value, so it is empty");
    return value == nullptr ? "" : *value;
  }
  if (text == "spec.serviceAccountName") return pod.spec["serviceAccountName"].text("default");
  return std::nullopt;
}

std::optional<std::string> resource_field(const Pod& pod, const Given& reference, const std::string& own_container) {
  const std::string resource = reference["resource"].text();
  const auto [side, name] = cut(resource, '.').value_or(std::pair("", ""));
  const std::string wanted = reference["containerName"].text(own_container);
  const std::int64_t divisor = Quantity::parse(reference["divisor"].text("1")).value_or(Quantity()).millis();
  for (const char* list : {"containers", "initContainers"}) {
    for (const Given& container : pod.spec[list].items()) {
      if (container["name"].text() != wanted) continue;
      // A request that is not given is the limit, or else 0.
      const std::string limit = container["resources"]["limits"][name].text();
      const std::string request = container["resources"]["requests"][name].text(limit.empty() ? "0" : limit);
      const Result<Quantity> amount = Quantity::parse(side == "limits" ? limit : request);
      if (!amount) return std::nullopt;
      return std::to_string(amount->millis() > 0 ? (amount->millis() - 1) / (divisor > 0 ? divisor : 1000) + 1 : 0);
    }
  }
  reference["containerName"].refuse("the pod has no such container");
  return std::nullopt;
}

json::object read_container(Pod& pod, const Given& given, PodVolumes& volumes) {
  json::object made{{"name", given["name"].text()}, {"image", given["image"].text()}};
  for (const char* key : {"imagePullPolicy", "command", "args", "workingDir", "envFrom", "stdin", "tty"}) {
    if (!given[key].is_blank() && given[key].node()->text != "IfNotPresent")
      made[key] = given[key].json(schema_of(key));
  }
  if (pod.is_indexed)
    append_at(made, "env", json::object{{"name", "JOB_COMPLETION_INDEX"}, {"value", "$(DROVER_JOB_INDEX)"}});
  for (const Given& variable : given["env"].items()) read_variable(pod, given, variable, made);
  if (pod.is_indexed || has_references(Peek(made))) made["expand"] = true;
  read_ports(pod, given, made);
  read_resources(given["resources"], made);
  volumes.mount_in(made, given["volumeMounts"]);
  read_lifecycle(pod, given, made);
  read_security(pod, given, made);
  if (given["stdinOnce"].is_true()) slot_at(made, "docker.StdinOnce") = true;
  given["volumeDevices"].forbid("a volume is a folder, and cannot be a block device");
  // The first two are in all that `kubectl get` prints, and a change of resources is always a rollout.
  given.pass_over("terminationMessagePath terminationMessagePolicy resizePolicy");
  given["restartPolicyRules"].forbid("a restart cannot depend on the exit code, but for whether that is 0");
  return made;
}

}  // namespace drover::kubernetes
