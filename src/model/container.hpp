#pragma once

#include <array>

#include "model/dependency.hpp"
#include "model/docker_body.hpp"
#include "model/names.hpp"
#include "model/resources.hpp"

namespace drover {

/// One key of a Secret or a ConfigMap.
struct KeyReference {
  std::string name;
  std::string key;
  bool optional = false;

  static void describe(Fields<KeyReference>& fields);
};

/// Something that a replica knows of itself.
enum class OwnField : std::uint8_t { name, ns, uid, node, address, node_address };
constexpr std::array<std::string_view, 6> names_of(OwnField /*unused*/) {
  return {"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "status.podIP", "status.hostIP"};
}

struct FieldReference {
  OwnField field = OwnField::name;

  static void describe(Fields<FieldReference>& fields);
};

struct EnvSource {
  std::optional<KeyReference> secret;
  std::optional<KeyReference> config_map;
  std::optional<FieldReference> field;

  static void describe(Fields<EnvSource>& fields);
};

struct EnvVar {
  std::string name;
  std::string value;
  std::optional<EnvSource> from;

  static void describe(Fields<EnvVar>& fields);
};

/// A whole Secret or ConfigMap.
struct NameReference {
  std::string name;
  bool optional = false;

  static void describe(Fields<NameReference>& fields);
};

struct EnvFrom {
  std::string prefix;
  std::optional<NameReference> secret;
  std::optional<NameReference> config_map;

  static void describe(Fields<EnvFrom>& fields);
};

enum class Protocol : std::uint8_t { tcp, udp, sctp };
constexpr std::array<std::string_view, 3> names_of(Protocol /*unused*/) { return {"TCP", "UDP", "SCTP"}; }

struct Port {
  std::string name;
  std::int64_t container_port = 0;
  std::int64_t host_port = 0;
  std::string host_ip;
  Protocol protocol = Protocol::tcp;

  static void describe(Fields<Port>& fields);
};

struct Requirements {
  Amounts requests;
  Amounts limits;
  Strings gpu_models;
  std::optional<Quantity> gpu_memory;

  static void describe(Fields<Requirements>& fields);
};

struct Mount {
  std::string name;
  std::string path;
  std::string sub_path;
  bool read_only = false;
  bool no_copy = false;

  static void describe(Fields<Mount>& fields);
};

/// A port's number, or its name among the container's ports.
struct PortReference {
  std::string text;
  bool operator==(const PortReference&) const = default;
};
DROVER_DECLARE_TYPE(PortReference);

struct HttpHeader {
  std::string name;
  std::string value;

  static void describe(Fields<HttpHeader>& fields);
};

enum class Scheme : std::uint8_t { http, https };
constexpr std::array<std::string_view, 2> names_of(Scheme /*unused*/) { return {"HTTP", "HTTPS"}; }

struct HttpCheck {
  std::string path = "/";
  PortReference port;
  std::vector<HttpHeader> headers;
  Scheme scheme = Scheme::http;

  static void describe(Fields<HttpCheck>& fields);
};

struct TcpCheck {
  PortReference port;

  static void describe(Fields<TcpCheck>& fields);
};

struct GrpcCheck {
  PortReference port;
  std::string service;

  static void describe(Fields<GrpcCheck>& fields);
};

struct ExecCheck {
  Strings command;
  std::string user;

  static void describe(Fields<ExecCheck>& fields);
};

struct Probe {
  std::optional<HttpCheck> http;
  std::optional<TcpCheck> tcp;
  std::optional<ExecCheck> exec;
  std::int64_t initial_delay_seconds = 0;
  std::int64_t period_seconds = 10;
  std::int64_t timeout_seconds = 1;
  std::int64_t success_threshold = 1;
  std::int64_t failure_threshold = 3;
  std::optional<GrpcCheck> grpc;

  /// The port that it dials. Empty for a command.
  PortReference port() const;
  static void describe(Fields<Probe>& fields);
};

/// Something to do in a container when it has started, or before it is stopped.
struct LifecycleHook {
  std::optional<HttpCheck> http;
  std::optional<ExecCheck> exec;

  /// An engine runs a hook as it runs one try of a probe.
  Probe as_probe() const { return {.http = http, .exec = exec}; }
  static void describe(Fields<LifecycleHook>& fields);
};

enum class RestartPolicy : std::uint8_t { always, on_failure, never };
constexpr std::array<std::string_view, 3> names_of(RestartPolicy /*unused*/) {
  return {"Always", "OnFailure", "Never"};
}

enum class PullPolicy : std::uint8_t { if_not_present, always, never };
constexpr std::array<std::string_view, 3> names_of(PullPolicy /*unused*/) {
  return {"IfNotPresent", "Always", "Never"};
}

struct Container {
  std::string name;
  std::string image;
  PullPolicy pull_policy = PullPolicy::if_not_present;
  Strings command;
  Strings args;
  std::string working_dir;
  std::vector<EnvVar> env;
  std::vector<EnvFrom> env_from;
  std::vector<Port> ports;
  Requirements resources;
  std::vector<Mount> mounts;
  std::optional<Probe> readiness;
  std::optional<Probe> liveness;
  std::optional<Probe> startup;
  bool stdin_open = false;
  bool tty = false;
  bool expands = false;
  bool is_never_root = false;
  DockerBody docker;
  RestartPolicy restart_policy = RestartPolicy::always;
  std::optional<std::int64_t> max_restarts;
  bool restarts_when_unhealthy = true;
  std::vector<Dependency> dependencies;
  std::vector<LifecycleHook> post_start;
  std::vector<LifecycleHook> pre_stop;

  /// Whether some exit can leave it stopped for good.
  bool may_end() const { return restart_policy != RestartPolicy::always || max_restarts; }
  /// Whether it is started again after it has exited by itself with this code, given how often that has happened.
  bool restarts_after(std::int64_t exit_code, std::int64_t earlier_restarts) const;
  std::optional<std::int64_t> port_number(const PortReference& port) const;
  /// In place of any other value for it, under `env` or `docker:`.
  void set_variable(const std::string& variable, const std::string& value);
  static void describe(Fields<Container>& fields);
};

/// Replaces each `$(NAME)` that is among the variables, and each `$$` with `$`.
std::string expand_references(std::string_view text, const NameMap<std::string>& variables);

/// A fault unless exactly one of the alternatives, whose `names` are for the message, was given.
void require_one(std::initializer_list<bool> given, std::string_view names, ValidationErrors& faults);

}  // namespace drover
