#include "model/container.hpp"

#include <arpa/inet.h>

#include <set>

namespace drover {
namespace {

constexpr std::int64_t highest_port = 65535;
constexpr std::int64_t seconds_a_day = 86400;
/// The probe sends its request in one HTTP/2 frame, so the name needs a bound.
constexpr std::size_t longest_grpc_service = 127;

struct PortReferenceType final : ScalarType<PortReference, PortReferenceType> {
  void read(const json::value& given, void* value, ValidationErrors& faults) const override {
    if (!expect(given.is_int64() || given.is_string(), "a port's number or name", given, faults)) return;
    in(value).text = given.is_string() ? std::string(given.get_string()) : to_json(given);
  }
  void write(const void* value, JsonWriter& out) const override {
    const auto number = parse_integer(in(value).text);
    if (number) {
      out.integer(*number);
    } else {
      out.string(in(value).text);
    }
  }
  json::object schema() const override { return {{"x-kubernetes-int-or-string", true}, {"format", "port"}}; }
};

bool is_visible_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter > ' ' && letter < '\x7f'; });
}

FieldError check_env_name(std::string_view name) {
  if (!name.empty() && name.find('=') == name.npos) return std::nullopt;
  return "a variable's name must not be empty or hold =";
}

FieldError check_image(std::string_view image) {
  const bool odd = image.find_first_of("?#%\\\"$") != image.npos || image.find("..") != image.npos;
  if (!image.empty() && image.size() <= 512 && is_visible_ascii(image) && !odd) return std::nullopt;
  return fmt::format("{} is not an image's name; write one like nginx:1.27", quote(image));
}

FieldError check_address(const std::string& address) {
  in6_addr parsed{};
  if (inet_pton(AF_INET, address.c_str(), &parsed) == 1 || inet_pton(AF_INET6, address.c_str(), &parsed) == 1)
    return {};
  return fmt::format("{} is not an IP address", quote(address));
}

void check_probe_port(const Container& container, const std::optional<Probe>& probe, std::string_view field,
                      ValidationErrors& faults) {
  if (!probe || probe->exec) return;
  const PortReference port = probe->port();
  if (container.port_number(port)) return;
  const char* other_check = probe->grpc ? "grpc" : "tcpSocket";
  faults.add(fmt::format("{}.{}.port", field, probe->http ? "httpGet" : other_check),
             fmt::format("{} is neither a number from 1 to 65535 nor the name of one of the ports", quote(port.text)));
}

void check_container(const Container& container, ValidationErrors& faults) {
  check_probe_port(container, container.readiness, "readinessProbe", faults);
  check_probe_port(container, container.liveness, "livenessProbe", faults);
  check_probe_port(container, container.startup, "startupProbe", faults);
  for (const auto& [field, hooks] :
       {std::pair("postStart", &container.post_start), std::pair("preStop", &container.pre_stop)}) {
    for (std::size_t i = 0; i < hooks->size(); ++i)
      check_probe_port(container, hooks->at(i).as_probe(), fmt::format("{}[{}]", field, i), faults);
  }
  if (container.max_restarts && container.restart_policy == RestartPolicy::never)
    faults.add("maxRestarts", "it means nothing with the restartPolicy Never");
  const Amounts& limits = container.resources.limits;
  const DockerOptions& docker = container.docker.options();
  for (const auto& [is_given_twice, passed] : {std::pair(limits.contains("cpu") && docker.nano_cpus, "NanoCpus"),
                                               std::pair(limits.contains("memory") && docker.memory_bytes, "Memory")}) {
    if (is_given_twice) {
      faults.add(fmt::format("docker.HostConfig.{}", passed), "resources.limits sets this already; give one of them");
    }
  }
  std::set<std::string_view> paths;
  for (std::size_t i = 0; i < container.mounts.size(); ++i) {
    if (!paths.insert(container.mounts[i].path).second) {
      faults.add(fmt::format("volumeMounts[{}].mountPath", i), "something else is mounted there already");
    }
  }
}

}  // namespace

const Type& TypeOf<PortReference>::get() { return PortReferenceType::get(); }

void require_one(std::initializer_list<bool> given, std::string_view names, ValidationErrors& faults) {
  if (std::ranges::count(given, true) != 1) faults.add(fmt::format("give exactly one of {}", names));
}

void KeyReference::describe(Fields<KeyReference>& fields) {
  fields.add("name", &KeyReference::name, "In the same namespace.").required().check(check_name);
  fields.add("key", &KeyReference::key, "Which of its values.").required().check(check_data_key);
  fields.add("optional", &KeyReference::optional, "Leave the variable out if the value is missing, and do not wait.");
}

std::string expand_references(std::string_view text, const NameMap<std::string>& variables) {
  std::string expanded;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = text.substr(at);
    const std::size_t end = rest.starts_with("$(") ? rest.find(')') : rest.npos;
    if (end == rest.npos) {
      expanded += rest.front();
      at += rest.starts_with("$$") ? 2 : 1;
      continue;
    }
    const std::string* value = lookup(variables, rest.substr(2, end - 2));
    expanded += value == nullptr ? rest.substr(0, end + 1) : *value;
    at += end + 1;
  }
  return expanded;
}

void FieldReference::describe(Fields<FieldReference>& fields) {
  fields.add("fieldPath", &FieldReference::field, "Its name, namespace, uid, node, address or node's address.")
      .required();
}

void EnvSource::describe(Fields<EnvSource>& fields) {
  fields.add("secretKeyRef", &EnvSource::secret, "A value of a Secret.");
  fields.add("configMapKeyRef", &EnvSource::config_map, "A value of a ConfigMap.");
  fields.add("fieldRef", &EnvSource::field, "A fact about the replica.");
  fields.rule([](const EnvSource& source, ValidationErrors& faults) {
    require_one({source.secret.has_value(), source.config_map.has_value(), source.field.has_value()},
                "secretKeyRef, configMapKeyRef and fieldRef", faults);
  });
}

void EnvVar::describe(Fields<EnvVar>& fields) {
  fields.add("name", &EnvVar::name, "The variable.").required().check(check_env_name);
  fields.add("value", &EnvVar::value, "Passed as it is written, unless the container says `expand`.");
  fields.add("valueFrom", &EnvVar::from, "In place of `value`.");
  fields.rule([](const EnvVar& variable, ValidationErrors& faults) {
    if (variable.from && !variable.value.empty()) faults.add("give value or valueFrom, not both");
  });
}

void NameReference::describe(Fields<NameReference>& fields) {
  fields.add("name", &NameReference::name, "In the same namespace.").required().check(check_name);
  fields.add("optional", &NameReference::optional, "Go on without it if it is missing.");
}

void EnvFrom::describe(Fields<EnvFrom>& fields) {
  fields.add("prefix", &EnvFrom::prefix, "Put before each key.").check(check_env_name);
  fields.add("secretRef", &EnvFrom::secret, "All the values of a Secret.");
  fields.add("configMapRef", &EnvFrom::config_map, "All the values of a ConfigMap.");
  fields.rule([](const EnvFrom& from, ValidationErrors& faults) {
    require_one({from.secret.has_value(), from.config_map.has_value()}, "secretRef and configMapRef", faults);
  });
}

void Port::describe(Fields<Port>& fields) {
  fields.add("name", &Port::name, "For probes to refer to.").check(check_short_name);
  fields.add("containerPort", &Port::container_port, "Where the program listens.").required().range(1, highest_port);
  fields.add("hostPort", &Port::host_port, "Opens it on the node. One replica a node can have it.")
      .range(1, highest_port);
  fields.add("hostIP", &Port::host_ip, "The node's address to open it on. Default: all.").check(check_address);
  fields.add("protocol", &Port::protocol, "The transport.");
  fields.rule([](const Port& port, ValidationErrors& faults) {
    if (!port.host_ip.empty() && port.host_port == 0) faults.add("hostIP", "it means nothing without hostPort");
  });
}

void Requirements::describe(Fields<Requirements>& fields) {
  fields
      .add("requests", &Requirements::requests,
           "What placement sets aside: `cpu`, `memory`, `gpu` or any name that nodes count. Default: the limits.")
      .check(check_amounts);
  fields.add("limits", &Requirements::limits, "The `cpu` and `memory` that the engine holds the container to.")
      .check(check_amounts);
  fields.add("gpuModels", &Requirements::gpu_models,
             "Its GPUs are of one of these, such as `A100`, or for a MIG instance `1g.10gb`. Default: any.");
  fields.add("gpuMemory", &Requirements::gpu_memory, "The least memory of each of its GPUs, or of its share of one.");
  fields.rule([](const Requirements& given, ValidationErrors& faults) {
    for (const auto& [field, amounts] : {std::pair("requests", &given.requests), std::pair("limits", &given.limits)}) {
      if (amounts->contains("replicas"))
        faults.add(fmt::format("{}.replicas", field), "a container cannot ask for these");
    }
    for (const auto& [name, request] : given.requests) {
      if (const Quantity* limit = lookup(given.limits, name); limit != nullptr && request.millis() > limit->millis())
        faults.add("requests." + name, fmt::format("{} is above its limit of {}", request.text(), limit->text()));
    }
  });
}

void Mount::describe(Fields<Mount>& fields) {
  fields.add("name", &Mount::name, "One of the template's volumes.").required();
  fields.add("mountPath", &Mount::path, "Where it appears in the container.").required().check(check_absolute_path);
  fields
      .add("subPath", &Mount::sub_path,
           "Only this file or folder of the volume. In one that holds data, a missing one is made as a folder.")
      .check(check_inner_path);
  fields.add("readOnly", &Mount::read_only, "Secrets and ConfigMaps always are.");
  fields.add("noCopy", &Mount::no_copy, "An empty Volume does not get what the image has at that path.");
}

void HttpHeader::describe(Fields<HttpHeader>& fields) {
  fields.add("name", &HttpHeader::name, "The header.").required().check([](std::string_view name) {
    const bool good = !name.empty() && is_visible_ascii(name) && name.find(':') == name.npos;
    return good ? std::nullopt : FieldError(quote(name) + " is not a header's name");
  });
  fields.add("value", &HttpHeader::value, "Its value.").required().check([](std::string_view value) {
    return printable(value) == value ? std::nullopt : FieldError("a header cannot hold control characters");
  });
}

void HttpCheck::describe(Fields<HttpCheck>& fields) {
  fields.add("path", &HttpCheck::path, "What to ask for.").check([](std::string_view path) {
    return is_visible_ascii(path) ? check_absolute_path(path) : "write spaces and other such characters as %20 does";
  });
  fields.add("port", &HttpCheck::port, "A number, or a port's name.").required();
  fields.add("httpHeaders", &HttpCheck::headers, "Sent with the request.");
  fields.add("scheme", &HttpCheck::scheme, "With HTTPS, any certificate is accepted.");
}

void TcpCheck::describe(Fields<TcpCheck>& fields) {
  fields.add("port", &TcpCheck::port, "A number, or a port's name.").required();
}

void GrpcCheck::describe(Fields<GrpcCheck>& fields) {
  fields.add("port", &GrpcCheck::port, "A number, or a port's name.").required();
  fields.add("service", &GrpcCheck::service, "The service to ask about. Default: the server as a whole.")
      .check([](std::string_view name) {
        return name.size() <= longest_grpc_service
                   ? std::nullopt
                   : FieldError(fmt::format("longer than the limit of {} characters", longest_grpc_service));
      });
}

void ExecCheck::describe(Fields<ExecCheck>& fields) {
  fields.add("command", &ExecCheck::command, "Run in the container, with no shell.")
      .required()
      .check([](const Strings& words) { return check_not_empty(words.empty() ? "" : words.front()); });
  fields.add("user", &ExecCheck::user, "Who runs it. Default: the container's user.");
}

PortReference Probe::port() const {
  if (http) return http->port;
  return grpc ? grpc->port : tcp.value_or(TcpCheck()).port;
}

void Probe::describe(Fields<Probe>& fields) {
  fields.add("httpGet", &Probe::http, "Passes on a status from 200 to 399.");
  fields.add("tcpSocket", &Probe::tcp, "Passes if a connection is accepted.");
  fields.add("exec", &Probe::exec, "Passes if the command exits 0.");
  fields.add("grpc", &Probe::grpc, "Passes if gRPC's health service, asked without TLS, answers SERVING.");
  fields.add("initialDelaySeconds", &Probe::initial_delay_seconds, "From the container's start.")
      .range(0, seconds_a_day);
  fields.add("periodSeconds", &Probe::period_seconds, "Between tries.").range(1, seconds_a_day);
  fields.add("timeoutSeconds", &Probe::timeout_seconds, "For one try.").range(1, seconds_a_day);
  fields.add("successThreshold", &Probe::success_threshold, "Passes in a row that count as good.").range(1, 10'000);
  fields.add("failureThreshold", &Probe::failure_threshold, "Failures in a row that count as bad.").range(1, 10'000);
  fields.rule([](const Probe& probe, ValidationErrors& faults) {
    require_one({probe.http.has_value(), probe.tcp.has_value(), probe.exec.has_value(), probe.grpc.has_value()},
                "httpGet, tcpSocket, exec and grpc", faults);
  });
}

void LifecycleHook::describe(Fields<LifecycleHook>& fields) {
  fields.add("httpGet", &LifecycleHook::http, "Succeeds on a status from 200 to 399.");
  fields.add("exec", &LifecycleHook::exec, "Succeeds if the command exits 0.");
  fields.rule([](const LifecycleHook& hook, ValidationErrors& faults) {
    require_one({hook.http.has_value(), hook.exec.has_value()}, "httpGet and exec", faults);
  });
}

bool Container::restarts_after(std::int64_t exit_code, std::int64_t earlier_restarts) const {
  if (max_restarts && earlier_restarts >= *max_restarts) return false;
  return restart_policy == RestartPolicy::always || (restart_policy == RestartPolicy::on_failure && exit_code != 0);
}

std::optional<std::int64_t> Container::port_number(const PortReference& port) const {
  if (const auto number = parse_integer(port.text); number && *number >= 1 && *number <= highest_port) return number;
  const auto named = std::ranges::find(ports, port.text, &Port::name);
  if (port.text.empty() || named == ports.end()) return std::nullopt;
  return named->container_port;
}

void Container::set_variable(const std::string& variable, const std::string& value) {
  std::erase_if(env, [&](const EnvVar& other) { return other.name == variable; });
  // What is under `docker:` is laid over the rest.
  if (docker.options().has_env) {
    docker.edit([&](json::object& body) { set_engine_variable(body, variable, value); });
  } else {
    env.push_back({variable, value});
  }
}

void Container::describe(Fields<Container>& fields) {
  fields.add("name", &Container::name, "Unique in the replica.").required().check(check_short_name);
  fields.add("image", &Container::image, "As `docker run` names it.").required().check(check_image);
  fields.add("imagePullPolicy", &Container::pull_policy, "When to pull the image before making the container.");
  fields.add("command", &Container::command, "Replaces the image's entry point and its arguments.");
  fields.add("args", &Container::args, "Replaces the image's arguments.");
  fields.add("workingDir", &Container::working_dir, "Where the command starts.").check(check_absolute_path);
  fields.add("env", &Container::env, "Environment variables. They win over `envFrom`.");
  fields.add("envFrom", &Container::env_from, "Whole Secrets and ConfigMaps as environment variables.");
  fields.add("ports", &Container::ports, "The ports that it listens on.");
  fields.add("resources", &Container::resources, "CPU, memory, GPUs and other counted resources.");
  fields.add("volumeMounts", &Container::mounts, "Where the template's volumes appear.");
  fields.add("readinessProbe", &Container::readiness, "The replica is ready only while this passes.");
  fields.add("livenessProbe", &Container::liveness, "The container is restarted when this fails.");
  fields.add("startupProbe", &Container::startup, "Holds the other probes back until it passes; restarts if it fails.");
  fields.add("restartPolicy", &Container::restart_policy,
             "Whether it is started again when it exits by itself. One that was stopped from outside always is.");
  fields.add("maxRestarts", &Container::max_restarts, "How often `restartPolicy` starts it again. Default: no limit.")
      .range(0, 1'000'000);
  fields.add("restartWhenUnhealthy", &Container::restarts_when_unhealthy,
             "Without a `livenessProbe`, it is restarted when its image's HEALTHCHECK fails.");
  fields.add(
      "dependsOn", &Container::dependencies,
      "Other containers of the replica that must have come so far before it is made. It is stopped before them.");
  fields.add("postStart", &Container::post_start,
             "Run in order after each start. It is not ready before that, and is restarted if one fails.");
  fields.add("preStop", &Container::pre_stop, "Run in order before its stop signal, within the stop's timeout.");
  fields.add("stdin", &Container::stdin_open, "Keeps standard input open.");
  fields.add("tty", &Container::tty, "Gives it a terminal.");
  fields.add("expand", &Container::expands,
             "In `command`, `args` and `env`, `$(NAME)` is an earlier variable's value, and `$$` is `$`.");
  fields.add("runAsNonRoot", &Container::is_never_root, "It is not started unless its user is a number other than 0.");
  fields.add("docker", &Container::docker, "Any part of the Engine's create body, laid over what Drover sends.");
  fields.rule(check_container);
}

}  // namespace drover
