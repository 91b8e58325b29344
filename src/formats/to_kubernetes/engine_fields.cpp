#include "formats/to_kubernetes/parts.hpp"
#include "model/docker_options.hpp"

namespace drover::to_kubernetes {
namespace {

void write_security(const Given& docker, json::object& container) {
  const Given host = docker["HostConfig"];
  const auto context = [&](std::string_view path) -> json::value& {
    return slot_at(object_at(container, "securityContext"), path);
  };
  const std::string user = docker["User"].text();
  for (std::size_t i = 0;
       const std::string_view part : user.empty() ? std::vector<std::string_view>() : split(user, ':')) {
    const std::optional<std::int64_t> id = part == "root" ? 0 : parse_integer(part);
    if (id) {
      context(i++ == 0 ? "runAsUser" : "runAsGroup") = *id;
    } else {
      docker["User"].refuse("Kubernetes takes only numbers, and without it the container might run as root");
    }
  }
  if (host["Privileged"].is_true()) context("privileged") = true;
  if (host["ReadonlyRootfs"].is_true()) context("readOnlyRootFilesystem") = true;
  for (const auto& [ours, theirs] :
       {std::pair("CapAdd", "capabilities.add"), std::pair("CapDrop", "capabilities.drop")}) {
    if (!host[ours].is_blank()) context(theirs) = string_list(host[ours].texts());
  }
  for (const Given& given : host["SecurityOpt"].items()) {
    std::string option = given.text();
    if (!cut(option, '=')) std::ranges::replace(option, ':', '=');
    if (is_among(option, "no-new-privileges no-new-privileges=true")) {
      context("allowPrivilegeEscalation") = false;
    } else if (is_among(option, "seccomp=unconfined apparmor=unconfined")) {
      context(option.starts_with("seccomp") ? "seccompProfile.type" : "appArmorProfile.type") = "Unconfined";
    } else if (option.starts_with("apparmor=")) {
      context("appArmorProfile") = json::object{{"type", "Localhost"}, {"localhostProfile", option.substr(9)}};
    } else {
      if (option.ends_with("disable") || option.ends_with("false") || option.ends_with("unconfined")) {
        given.drop("the usual guard holds");
      } else {
        given.refuse("it cannot be said in a manifest, and leaving it out would lift a guard");
      }
    }
  }
}

class MountWriter {
 public:
  MountWriter(Output& output, const Given& owner, json::object& container, json::object& pod)
      : output_(output), owner_(owner), container_(container), pod_(pod) {}

  void write(const Given& docker) {
    const Given host = docker["HostConfig"];
    for (const Given& bind : host["Binds"].items()) {
      const DockerMount mount = DockerMount::from_bind(bind.text());
      add(bind, mount.source, mount.target, mount.read_only);
    }
    for (const Given& mount : host["Mounts"].items()) {
      if (mount["Type"].text() == "tmpfs") {
        add_scratch(mount["Target"].text(), {{"medium", "Memory"}});
      } else {
        add(mount, mount["Source"].text(), mount["Target"].text(), mount["ReadOnly"].is_true());
      }
    }
    for (const auto& [target, given] : docker["Volumes"].members()) add(given, "", target, false);
    for (const auto& [target, options] : host["Tmpfs"].members()) {
      add_scratch(target, {{"medium", "Memory"}});
      options.drop("an emptyDir takes no such options");
    }
    if (const Given size = host["ShmSize"]) add_scratch("/dev/shm", {{"medium", "Memory"}, {"sizeLimit", size.text()}});
  }

 private:
  void mount(std::string_view target, std::string_view sort, json::object source, bool is_read_only) {
    const std::string name = fmt::format("mount-{}", Peek(pod_)["volumes"].items().size() + 1);
    append_at(pod_, "volumes", json::object{{"name", name}, {sort, std::move(source)}});
    json::object how{{"name", name}, {"mountPath", target}};
    if (is_read_only) how["readOnly"] = true;
    append_at(container_, "volumeMounts", std::move(how));
  }

  void add_scratch(std::string_view target, json::object how) { mount(target, "emptyDir", std::move(how), false); }

  void add(const Given& given, std::string_view source, std::string_view target, bool is_read_only) {
    if (source.starts_with('/')) return mount(target, "hostPath", {{"path", source}}, is_read_only);
    if (source.empty()) {
      given.warn("it is an emptyDir, which goes with its pod");
      return add_scratch(target, {});
    }
    output_.need_claim(tidy_name(source), owner_, given);
    mount(target, "persistentVolumeClaim", {{"claimName", tidy_name(source)}}, is_read_only);
  }

  Output& output_;
  const Given& owner_;
  json::object& container_;
  json::object& pod_;
};

/// Each name that the container has on a Docker network becomes a headless Service.
void write_aliases(Output& output, const Given& owner, const Given& docker) {
  for (const auto& [network, endpoint] : docker["NetworkingConfig"]["EndpointsConfig"].members()) {
    for (const Given& alias : endpoint["Aliases"].items()) {
      const std::string name = lowercase(alias.text());
      if (check_short_name(name) || std::isdigit(static_cast<unsigned char>(name.front())) != 0) {
        alias.drop("no Service can have that name");
      } else if (!output.has("Service", name, owner)) {
        json::object& spec = object_at(output.add("v1", "Service", name, owner), "spec");
        spec["clusterIP"] = "None";
        slot_at(spec, "selector.app") =
            owner["spec"]["template"]["labels"]
                .text_map()
                .emplace("app", (owner["kind"].text() == "Job" ? "job-" : "") + owner["metadata"]["name"].text())
                .first->second;
      }
    }
  }
}

/// A link's name becomes a headless Service too, which the whole namespace sees.
void write_links(Output& output, const Given& owner, const Given& docker) {
  for (const auto& [network, endpoint] : docker["NetworkingConfig"]["EndpointsConfig"].members()) {
    for (const Given& link : endpoint["Links"].items()) {
      const std::string text = link.text();
      const auto [target, alias] = cut(text, ':').value_or(std::pair<std::string_view, std::string_view>(text, text));
      const std::string name = lowercase(alias);
      const json::object* selector = lookup(output.selectors_on_networks, qualified(network, target));
      if (selector == nullptr) {
        if (docker["NetworkingConfig"]["EndpointsConfig"].members().size() == 1)
          link.drop("no Service here has the name that it stands for");
        continue;
      }
      const json::object& meant =
          output.selectors_on_networks.try_emplace(qualified(network, name), *selector).first->second;
      if (meant != *selector) {
        link.refuse("that name means another service too, and in Kubernetes it can mean only one");
      } else if (check_short_name(name) || std::isdigit(static_cast<unsigned char>(name.front())) != 0) {
        link.drop("no Service can have that name");
      } else if (!output.has("Service", name, owner)) {
        output.add("v1", "Service", name, owner)["spec"] = json::object{{"clusterIP", "None"}, {"selector", *selector}};
      }
    }
  }
}

void write_network(const Given& docker, json::object& container, json::object& pod) {
  const Given host = docker["HostConfig"];
  for (const auto& [ours, theirs] :
       {std::pair("NetworkMode", "hostNetwork"), std::pair("PidMode", "hostPID"), std::pair("IpcMode", "hostIPC")}) {
    if (host[ours].text() == "host") pod[theirs] = true;
  }
  if (host["NetworkMode"].text() == "none") host["NetworkMode"].refuse("every pod has a network");
  if (const Given name = docker["Hostname"]) {
    if (check_short_name(name.text())) {
      name.drop("a pod's host name is one lower-case word");
    } else {
      pod["hostname"] = name.text();
    }
  }
  for (const Given& given : host["ExtraHosts"].items()) {
    const std::string line = given.text();
    const auto [name, address] = cut(line, ':').value_or(std::pair("", ""));
    if (address == "host-gateway") {
      given.drop("a pod has no such name for its node");
    } else {
      append_at(pod, "hostAliases", json::object{{"ip", address}, {"hostnames", string_list({std::string(name)})}});
    }
  }
  for (const auto& [ours, theirs] :
       {std::pair("Dns", "dnsConfig.nameservers"), std::pair("DnsSearch", "dnsConfig.searches")}) {
    if (!host[ours].is_blank()) slot_at(pod, theirs) = string_list(host[ours].texts());
  }
  for (const auto& [name, value] : host["Sysctls"].text_map())
    append_at(pod, "securityContext.sysctls", json::object{{"name", name}, {"value", value}});
  for (const auto& [inner, bindings] : host["PortBindings"].members()) {
    for (const Given& binding : bindings.items()) {
      const std::optional<std::int64_t> number = parse_integer(binding["HostPort"].text());
      json::object port{{"containerPort", parse_integer(split(inner, '/').front()).value_or(0)},
                        {"hostPort", number.value_or(0)},
                        {"protocol", inner.ends_with("udp") ? "UDP" : "TCP"}};
      if (!binding["HostIp"].is_blank()) port["hostIP"] = binding["HostIp"].text();
      if (number) {
        append_at(container, "ports", std::move(port));
      } else {
        binding.drop("Kubernetes chooses no host ports");
      }
    }
  }
}

}  // namespace

void write_engine_fields(Output& output, const Given& owner, const Given& docker, json::object& container,
                         json::object& pod) {
  const Strings entrypoint = docker["Entrypoint"].texts();
  if (!entrypoint.empty() && !entrypoint.front().empty()) container["command"] = string_list(entrypoint);
  if (entrypoint == Strings{""})
    docker["Entrypoint"].drop("a manifest can only replace the image's; give the container a command");
  if (docker["Cmd"]) container["args"] = string_list(docker["Cmd"].texts());
  if (docker["WorkingDir"]) container["workingDir"] = docker["WorkingDir"].text();
  if (docker["Tty"].is_true()) container["tty"] = true;
  for (const std::string& line : docker["Env"].texts()) {
    const auto [name, value] = cut(line, '=').value_or(std::pair<std::string_view, std::string_view>(line, ""));
    append_at(container, "env", json::object{{"name", name}, {"value", value}});
  }
  for (const Given& group : docker["HostConfig"]["GroupAdd"].items()) {
    const std::optional<std::int64_t> id = parse_integer(group.text());
    if (id) {
      append_at(pod, "securityContext.supplementalGroups", *id);
    } else {
      group.drop("Kubernetes takes only numbers");
    }
  }
  if (const Given runtime = docker["HostConfig"]["Runtime"]) pod["runtimeClassName"] = runtime.text();
  // Kubernetes runs no image's own check, and opens every port.
  if (docker["Healthcheck"].json() != json::value(json::object{{"Test", string_list({"NONE"})}}))
    docker["Healthcheck"].drop("give it a readinessProbe");
  docker.pass_over("ExposedPorts");
  write_security(docker, container);
  write_network(docker, container, pod);
  write_aliases(output, owner, docker);
  write_links(output, owner, docker);
  MountWriter(output, owner, container, pod).write(docker);
}

}  // namespace drover::to_kubernetes
