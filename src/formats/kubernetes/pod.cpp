#include "formats/kubernetes/parts.hpp"

namespace drover::kubernetes {
namespace {

/// What Docker's engine takes only once for a replica's network.
void read_network(const Pod& pod, json::object& first) {
  const Given& spec = pod.spec;
  if (spec["hostNetwork"].is_true()) slot_at(first, "docker.HostConfig.NetworkMode") = "host";
  if (!spec["hostname"].is_blank()) slot_at(first, "docker.Hostname") = spec["hostname"].text();
  const std::string service = pod.manifest.kind == "StatefulSet" ? pod.manifest.spec()["serviceName"].text() : "";
  if (!service.empty() && !spec["hostNetwork"].is_true())
    slot_at(first, "docker.Domainname") =
        fmt::format("{}.{}.svc.cluster.local", service, pod.bundle.namespace_of(pod.manifest));
  for (const char* key : {"subdomain", "setHostnameAsFQDN", "hostnameOverride"})
    spec[key].forbid("only a StatefulSet's replicas have names below a Service's");
  for (const Given& alias : spec["hostAliases"].items()) {
    const std::string address = alias["ip"].text();
    for (const std::string& host : alias["hostnames"].texts())
      append_at(first, "docker.HostConfig.ExtraHosts", json::string(fmt::format("{}:{}", host, address)));
  }
  const std::string policy = spec["dnsPolicy"].choice("ClusterFirst ClusterFirstWithHostNet Default None");
  if (spec["hostNetwork"].is_true() && policy == "ClusterFirstWithHostNet")
    spec["dnsPolicy"].refuse("on the host's network the host's resolvers are asked, which know no Service");
  const Given dns = spec["dnsConfig"];
  if (!dns["nameservers"].is_blank()) slot_at(first, "docker.HostConfig.Dns") = string_list(dns["nameservers"].texts());
  if (!dns["searches"].is_blank()) slot_at(first, "docker.HostConfig.DnsSearch") = string_list(dns["searches"].texts());
  for (const Given& option : dns["options"].items())
    append_at(first, "docker.HostConfig.DnsOptions",
              json::string(option["name"].text() + (option["value"] ? ":" + option["value"].text() : "")));
  for (const Given& setting : spec["securityContext"]["sysctls"].items())
    object_in(first, "docker.HostConfig.Sysctls")[setting["name"].text()] = setting["value"].text();
}

void tell_of_the_rest(const Pod& pod) {
  const Given& spec = pod.spec;
  if (spec["containers"].items().size() + spec["initContainers"].items().size() > 1)
    spec["shareProcessNamespace"].forbid("its containers would not see each other's processes");
  spec["shareProcessNamespace"].drop("its container's command has the pid 1");
  if (spec["hostUsers"].flag() == false)
    spec["hostUsers"].refuse(
        "an engine cannot give one container a user namespace; turn on userns-remap there, and remove this");
  if (spec["os"]["name"].text("linux") != "linux") spec["os"]["name"].refuse("every node runs Linux");
  spec["schedulingGates"].forbid("nothing would hold it back; use a Job's suspend, or no replicas");
  spec["resourceClaims"].forbid("it would lack its devices; ask for nvidia.com/gpu, or another counted resource");
  spec.drop_each("readinessGates ephemeralContainers overhead resources", "Drover has nothing like it");
}

void read_ending(Pod& pod) {
  // Kubernetes' default is longer than Drover's, and programs count on it.
  slot_at(pod.owner.body, "spec.stop.timeout") = format_duration(std::chrono::seconds(
      std::max<std::int64_t>(pod.spec["terminationGracePeriodSeconds"].integer().value_or(30), 0)));
  const Given deadline = pod.spec["activeDeadlineSeconds"];
  if (!pod.is_job()) return deadline.drop("a replica runs for as long as it is wanted");
  if (const std::optional<std::int64_t> count = deadline.integer())
    pod.owner.spec().emplace("deadline", fmt::format("{}s", *count));
}

/// A container of the pod, with its place in the file.
struct ReadContainer {
  json::object made;
  Given origin;
};

/// By the template's list that they belong in. A sidecar runs beside the main containers, so it is one of them here,
/// and so is each init container after it. `dependsOn` keeps them in order.
NameMap<std::vector<ReadContainer>> read_containers(Pod& pod) {
  PodVolumes volumes(pod);
  NameMap<std::vector<ReadContainer>> lists;
  std::vector<ReadContainer>& mains = lists["containers"];
  for (const Given& given : pod.spec["containers"].items()) {
    if (given["restartPolicy"].text() != pod.spec["restartPolicy"].text("Always"))
      given["restartPolicy"].forbid("the pod's restartPolicy holds for all its containers");
    mains.push_back({read_container(pod, given, volumes), given});
  }
  const std::size_t own_mains = mains.size();
  json::object previous;
  for (const Given& given : pod.spec["initContainers"].items()) {
    const bool is_sidecar = given["restartPolicy"].text() == "Always";
    if (is_sidecar && pod.is_job())
      given["restartPolicy"].refuse("a Job ends only when all its containers have, so it can have no sidecar");
    json::object made = read_container(pod, given, volumes);
    if (!is_sidecar && previous.empty()) {
      lists["initContainers"].push_back({std::move(made), given});
      continue;
    }
    if (!previous.empty()) append_at(made, "dependsOn", previous);
    if (!is_sidecar) made["restartPolicy"] = "OnFailure";
    const char* has_started = made.contains("startupProbe") || made.contains("postStart") ? "ready" : "started";
    previous = {{"name", given["name"].text()}, {"condition", is_sidecar ? has_started : "succeeded"}};
    mains.push_back({std::move(made), given});
  }
  for (std::size_t i = 0; i < own_mains && !previous.empty(); ++i) append_at(mains[i].made, "dependsOn", previous);
  // Kubernetes ignores an image's HEALTHCHECK. So does a Job here.
  for (ReadContainer& container : mains) {
    if (!pod.is_job()) slot_at(container.made, "docker.Healthcheck.Test") = string_list({"NONE"});
  }
  return lists;
}

}  // namespace

void read_pod(Pod& pod) {
  const Given& spec = pod.spec;
  read_scheduling(pod);
  read_ending(pod);
  check_service_account(pod);
  tell_of_the_rest(pod);
  if (spec["enableServiceLinks"].flag() != false) pod.owner.spec()["serviceVariables"] = true;
  if (!pod.labels.empty()) slot_at(pod.owner.body, "spec.template.labels") = string_map(pod.labels);

  NameMap<std::vector<ReadContainer>> lists = read_containers(pod);
  if (spec["containers"].items().empty()) return spec["containers"].refuse("give at least one");
  json::object& first = lists["containers"].front().made;
  read_network(pod, first);
  // Here too a changed one starts a rollout, which is what many are for.
  if (!pod.annotations.empty()) slot_at(first, "docker.Labels") = string_map(pod.annotations);

  json::object& replica_template = object_in(pod.owner.body, "spec.template");
  const json::value mounted = Peek(replica_template)["volumes"].exists() ? replica_template["volumes"] : json::value();
  replica_template.stable_erase("volumes");
  for (const char* list : {"initContainers", "containers"}) {
    for (std::size_t i = 0; ReadContainer & container : lists[list]) {
      pod.owner.origins[fmt::format("spec.template.{}[{}]", list, i++)] = container.origin.node();
      append_at(replica_template, list, std::move(container.made));
    }
  }
  if (!mounted.is_null()) replica_template["volumes"] = mounted;
  if (const std::optional<std::int64_t> group = spec["securityContext"]["fsGroup"].integer())
    replica_template["fsGroup"] = *group;
  // Kubernetes goes on without one that is missing.
  for (const Given& login : spec["imagePullSecrets"].items()) {
    if (!login["name"].is_blank())
      append_at(replica_template, "imagePullSecrets", json::object{{"name", login["name"].text()}, {"optional", true}});
  }
}

}  // namespace drover::kubernetes
