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
  spec.drop_each("subdomain setHostnameAsFQDN hostnameOverride",
                 "only a StatefulSet's replicas have names below a Service's");
  for (const Given& alias : spec["hostAliases"].items()) {
    const std::string address = alias["ip"].text();
    for (const std::string& host : alias["hostnames"].texts())
      append_at(first, "docker.HostConfig.ExtraHosts", json::string(fmt::format("{}:{}", host, address)));
  }
  const std::string policy = spec["dnsPolicy"].choice("ClusterFirst ClusterFirstWithHostNet Default None");
  if (spec["hostNetwork"].is_true() && policy == "ClusterFirstWithHostNet")
    spec["dnsPolicy"].drop("on the host's network, the host's resolvers are asked");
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
  const char* no_accounts = "containers get no credentials for an API";
  for (const char* key : {"serviceAccountName", "serviceAccount"}) {
    if (spec[key].text() != "default") spec[key].drop(no_accounts);
  }
  spec["automountServiceAccountToken"].drop(no_accounts);
  spec["enableServiceLinks"].drop("Services are found by name, and not in variables");
  spec["shareProcessNamespace"].drop("its containers do not see each other's processes");
  if (spec["hostUsers"].flag() == false)
    spec["hostUsers"].refuse(
        "an engine cannot give one container a user namespace; turn on userns-remap there, and remove this");
  if (spec["os"]["name"].text("linux") != "linux") spec["os"]["name"].refuse("every node runs Linux");
  spec.drop_each("readinessGates schedulingGates ephemeralContainers overhead resourceClaims resources",
                 "Drover has nothing like it");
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

}  // namespace

void read_pod(Pod& pod) {
  const Given& spec = pod.spec;
  read_scheduling(pod);
  read_ending(pod);
  tell_of_the_rest(pod);
  if (!pod.labels.empty()) slot_at(pod.owner.body, "spec.template.labels") = string_map(pod.labels);

  PodVolumes volumes(pod);
  NameMap<json::array> lists;
  const auto add = [&](const char* list, const Given& given) {
    pod.owner.origins[fmt::format("spec.template.{}[{}]", list, lists[list].size())] = given.node();
    lists[list].emplace_back(read_container(pod, given, volumes));
  };
  for (const Given& given : spec["containers"].items()) add("containers", given);
  for (const Given& given : spec["initContainers"].items()) {
    const Given policy = given["restartPolicy"];
    const bool is_sidecar = policy.text() == "Always";
    if (is_sidecar)
      pod.is_job() ? policy.refuse("a Job ends only when all its containers have, so it can have no sidecar")
                   : policy.warn("it starts with the other containers, after the init containers");
    add(is_sidecar ? "containers" : "initContainers", given);
  }
  if (lists["containers"].empty()) return spec["containers"].refuse("give at least one");
  json::object& first = lists["containers"].front().as_object();
  read_network(pod, first);
  // Here too a changed one starts a rollout, which is what many are for.
  if (!pod.annotations.empty()) slot_at(first, "docker.Labels") = string_map(pod.annotations);

  json::object& recipe = object_in(pod.owner.body, "spec.template");
  const json::value mounted = Peek(recipe)["volumes"].exists() ? recipe["volumes"] : json::value();
  recipe.stable_erase("volumes");
  for (const char* list : {"initContainers", "containers"}) {
    if (!lists[list].empty()) recipe[list] = std::move(lists[list]);
  }
  if (!mounted.is_null()) recipe["volumes"] = mounted;
  if (const std::optional<std::int64_t> group = spec["securityContext"]["fsGroup"].integer())
    recipe["fsGroup"] = *group;
  // Kubernetes goes on without one that is missing.
  for (const Given& login : spec["imagePullSecrets"].items()) {
    if (!login["name"].is_blank())
      append_at(recipe, "imagePullSecrets", json::object{{"name", login["name"].text()}, {"optional", true}});
  }
}

}  // namespace drover::kubernetes
