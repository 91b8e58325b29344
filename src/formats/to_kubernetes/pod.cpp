#include "formats/kubernetes/reader.hpp"
#include "formats/to_kubernetes/parts.hpp"
#include "model/container.hpp"
#include "model/quota.hpp"

namespace drover::to_kubernetes {
namespace {

/// Kubernetes would otherwise take `$(NAME)` and `$$` for its own.
void keep_literal(json::value& value) {
  const std::string text = Peek(value).text();
  if (text.find("$(") == text.npos && text.find("$$") == text.npos) return;
  std::string doubled;
  for (const char letter : text) doubled.append(letter == '$' ? 2 : 1, letter);
  value = doubled;
}

void write_resources(const Given& resources, json::object& container) {
  for (const char* field : {"gpuModels", "gpuMemory"})
    resources[field].drop("use a nodeSelector on the labels of NVIDIA's GPU Feature Discovery");
  for (const char* side : {"limits", "requests"}) {
    for (const auto& [name, amount] : resources[side].members()) {
      if (is_among(name, "cpu memory")) {
        object_at(object_at(container, "resources"), side)[name] = amount.text();
      } else if (name == "gpu" && Quantity::parse(amount.text()).value_or(Quantity()).millis() % 1000 != 0) {
        amount.warn("Kubernetes gives only whole GPUs, so it asks for one");
        object_in(container, "resources.limits").emplace("nvidia.com/gpu", "1");
      } else if (name == "gpu" || cut(name, '/')) {
        object_in(container, "resources.limits").emplace(name == "gpu" ? "nvidia.com/gpu" : name, amount.text());
      } else {
        amount.drop("Kubernetes counts only resources with a prefix");
      }
    }
  }
}

void write_hooks(const Given& given, json::object& container) {
  for (const char* key : {"postStart", "preStop"}) {
    const std::vector<Given> hooks = given[key].items();
    if (hooks.size() > 1) given[key].refuse("Kubernetes takes one such hook; join the commands with sh -c");
    for (const Given& hook : hooks) {
      object_at(container, "lifecycle")[key] = hook.json();
      if (!hook.node()->text_at({"exec", "user"}).empty())
        hook.refuse("Kubernetes runs a hook as the container's user");
    }
  }
}

json::object container_for(Output& output, const Given& owner, const Given& given, json::object& pod) {
  static const json::object schema = type_of<Container>().schema();
  json::object container;
  for (const std::string_view key : split("name image imagePullPolicy command args workingDir env envFrom ports "
                                          "volumeMounts readinessProbe livenessProbe startupProbe stdin tty",
                                          ' ')) {
    if (given[key]) container[key] = given[key].json(Peek(schema)["properties"][key]);
  }
  // Kubernetes never fills a volume from the image.
  if (json::value* mounts = container.if_contains("volumeMounts")) {
    for (json::value& mount : mounts->as_array()) mount.as_object().stable_erase("noCopy");
  }
  for (const Peek port : Peek(container)["ports"].items()) {
    if (port["name"].text().size() > 15) given["ports"].refuse("Kubernetes takes a port's name of up to 15 characters");
  }
  for (const char* probe : {"livenessProbe", "startupProbe"}) {
    if (Peek(container)[probe]["successThreshold"].integer() > 1)
      given[probe].refuse("Kubernetes takes a successThreshold of 1 here");
  }
  write_hooks(given, container);
  // Kubernetes never heeds an image's HEALTHCHECK.
  given.pass_over("restartWhenUnhealthy");
  given.drop_each("restartPolicy maxRestarts",
                  "Kubernetes restarts it whenever it exits; if it is a task that ends, make it a Job");
  given["dependsOn"].drop("it starts with the other containers");
  write_resources(given["resources"], container);
  if (given["runAsNonRoot"].is_true()) slot_at(container, "securityContext.runAsNonRoot") = true;
  write_engine_fields(output, owner, given["docker"], container, pod);
  if (given["expand"].is_true()) return container;
  for (const char* key : {"command", "args"}) {
    if (container.contains(key)) std::ranges::for_each(array_at(container, key), keep_literal);
  }
  if (!container.contains("env")) return container;
  for (json::value& variable : array_at(container, "env")) {
    if (json::value* value = variable.as_object().if_contains("value")) keep_literal(*value);
  }
  return container;
}

json::object files_for(const Given& given, std::string_view name_key) {
  json::object files{{name_key, given[name_key].text()}};
  for (const Given& item : given["items"].items()) {
    json::object one{{"key", item["key"].text()}, {"path", item["path"].text()}};
    if (item["mode"]) one["mode"] = item["mode"].json();
    append_at(files, "items", std::move(one));
  }
  for (const char* key : {"defaultMode", "optional"}) {
    if (given[key]) files[key] = given[key].json();
  }
  return files;
}

void write_volume(Output& output, const Given& owner, const Given& given, json::object& pod) {
  json::object volume{{"name", given["name"].text()}};
  if (given["upload"]) {
    given["upload"].refuse("Kubernetes has no Uploads; put the files in the image");
    return;
  }
  if (given["perReplica"]) {
    if (owner["spec"]["identity"].text() != "ordinal")
      given["perReplica"].refuse("only a StatefulSet has a volume for each replica; give it identity: ordinal");
    return;
  }
  if (given["secret"] || given["configMap"]) {
    if (given["secret"]) {
      volume["secret"] = files_for(given["secret"], "secretName");
    } else {
      volume["configMap"] = files_for(given["configMap"], "name");
    }
  } else if (const Given host = given["hostPath"]) {
    slot_at(volume, "hostPath.path") = host["path"].text();
    host.pass_over("shared");
  } else if (const Given scratch = given["emptyDir"]) {
    volume["emptyDir"] = scratch["medium"].text() == "Memory" ? json::object{{"medium", "Memory"}} : json::object();
  } else {
    const std::string name = given["volume"]["name"].text(given["name"].text());
    output.need_claim(name, owner, given);
    slot_at(volume, "persistentVolumeClaim.claimName") = name;
  }
  append_at(pod, "volumes", std::move(volume));
}

void write_priority(Output& output, const Given& owner, json::object& pod) {
  // Higher ones are kept for Kubernetes' own.
  constexpr std::int64_t highest_value = 1'000'000'000;
  const std::int64_t priority = owner["spec"]["priority"].integer().value_or(usual_priority);
  if (priority == usual_priority) return;
  const std::string name = fmt::format("drover-{}", priority);
  if (!output.has("PriorityClass", name, owner))
    output.add("scheduling.k8s.io/v1", "PriorityClass", name, owner)["value"] =
        std::min(kubernetes::value_for(priority), highest_value);
  pod["priorityClassName"] = name;
}

void write_stop(const Given& stop, json::object& pod) {
  const std::int64_t wait = seconds_in(stop["wait"]);
  if (stop["timeout"] || wait > 0)
    pod["terminationGracePeriodSeconds"] = wait + (stop["timeout"] ? seconds_in(stop["timeout"]) : 10);
  for (json::value& container : array_at(pod, "containers")) {
    if (wait > 0 && !Peek(container)["lifecycle"]["preStop"].exists())
      slot_at(container.as_object(), "lifecycle.preStop.sleep.seconds") = wait;
  }
}

}  // namespace

json::object pod_template(Output& output, const Given& owner) {
  const Given given = owner["spec"]["template"];
  Labels labels = given["labels"].text_map();
  labels.emplace("app", (owner["kind"].text() == "Job" ? "job-" : "") + owner["metadata"]["name"].text());
  json::object manifest_template;
  slot_at(manifest_template, "metadata.labels") = string_map(labels);
  json::object pod;
  for (const Given& volume : given["volumes"].items()) write_volume(output, owner, volume, pod);
  for (const char* list : {"initContainers", "containers"}) {
    for (const Given& container : given[list].items()) {
      json::object made = container_for(output, owner, container, pod);
      append_at(pod, list, std::move(made));
      for (const auto& [key, value] : container["docker"]["Labels"].members()) {
        if (check_label_key(key)) {
          value.drop("its key cannot be an annotation's");
        } else {
          object_in(manifest_template, "metadata.annotations")[key] = value.text();
        }
      }
    }
  }
  for (const Given& login : given["imagePullSecrets"].items()) {
    login.pass_over("optional");
    append_at(pod, "imagePullSecrets", json::object{{"name", login["name"].text()}});
  }
  // An engine gives a container neither a token nor Service variables, so the pod gets none either.
  pod["automountServiceAccountToken"] = false;
  slot_at(pod, "securityContext.seccompProfile.type") = "RuntimeDefault";
  if (!owner["spec"]["serviceVariables"].is_true()) pod["enableServiceLinks"] = false;
  if (given["fsGroup"]) slot_at(pod, "securityContext.fsGroup") = given["fsGroup"].json();
  write_placement(owner["spec"]["placement"], string_map(labels), pod);
  write_priority(output, owner, pod);
  write_stop(owner["spec"]["stop"], pod);
  manifest_template["spec"] = std::move(pod);
  return manifest_template;
}

}  // namespace drover::to_kubernetes
