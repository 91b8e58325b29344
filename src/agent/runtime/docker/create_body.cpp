#include "agent/runtime/docker/create_body.hpp"

#include "agent/runtime/docker/endpoints.hpp"
#include "agent/runtime/docker/gpu_requests.hpp"

namespace drover {
namespace {

/// Mappings are merged and lists are joined, except the lists that are one command.
void lay_over(json::object& base, const json::object& top) {
  for (const auto& member : top) {
    const json::value& value = member.value();
    if (value.is_object()) {
      lay_over(object_at(base, member.key()), value.get_object());
    } else if (value.is_array() && member.key() != "Cmd" && member.key() != "Entrypoint") {
      json::array& joined = array_at(base, member.key());
      joined.insert(joined.end(), value.get_array().begin(), value.get_array().end());
    } else if (!value.is_null()) {
      base[member.key()] = value;
    }
  }
}

json::object without_anonymous_volumes(json::object body) {
  for (const std::string_view key : {"Mounts", "Binds"}) {
    if (!Peek(body)["HostConfig"][key].exists()) continue;
    json::array& list = array_at(object_at(body, "HostConfig"), key);
    for (const json::value& item : std::exchange(list, {})) {
      const DockerMount mount =
          key == "Binds" ? DockerMount::from_bind(Peek(item).text()) : DockerMount::from_mount(Peek(item));
      if (!mount.is_anonymous_volume()) list.push_back(item);
    }
  }
  return body;
}

void add_ports(const std::vector<Port>& ports, json::object& body) {
  for (const Port& port : ports) {
    const std::string key = fmt::format("{}/{}", port.container_port, lowercase(name_of(port.protocol)));
    object_at(object_at(body, "ExposedPorts"), key);
    if (port.host_port == 0) continue;
    array_at(object_at(object_at(body, "HostConfig"), "PortBindings"), key)
        .push_back(json::object{{"HostIp", port.host_ip}, {"HostPort", std::to_string(port.host_port)}});
  }
}

void move_fields(json::object& from, json::object& to, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (json::value* value = from.if_contains(key)) to[key] = std::move(*value);
    from.erase(key);
  }
}

/// Takes out what the engine allows only on the container that owns the network.
json::object take_network_fields(json::object& body) {
  json::object taken;
  move_fields(body, taken,
              {"Hostname", "Domainname", "ExposedPorts", "MacAddress", "NetworkingConfig", "NetworkDisabled"});
  json::object& host_config = object_at(body, "HostConfig");
  move_fields(
      host_config, object_at(taken, "HostConfig"),
      {"NetworkMode", "PortBindings", "PublishAllPorts", "Dns", "DnsOptions", "DnsSearch", "ExtraHosts", "Links"});
  for (const auto& setting : json::object(Peek(host_config)["Sysctls"].members())) {
    if (setting.key().starts_with("net.")) {
      move_fields(object_at(host_config, "Sysctls"), object_at(object_at(taken, "HostConfig"), "Sysctls"),
                  {setting.key()});
    }
  }
  return taken;
}

json::object mount_entry(const MountSpec& mount) {
  json::object entry = mount.docker;
  entry["Type"] = mount.type == MountSpec::Type::bind ? "bind" : "volume";
  entry["Source"] = mount.source;
  entry["Target"] = mount.target;
  entry["ReadOnly"] = mount.read_only;
  if (mount.no_copy) object_at(entry, "VolumeOptions")["NoCopy"] = true;
  if (!mount.sub_path.empty()) object_at(entry, "VolumeOptions")["Subpath"] = mount.sub_path;
  return entry;
}

void add_mount_entries(const std::vector<MountSpec>& mounts, json::object& body) {
  for (const MountSpec& mount : mounts) array_at(object_at(body, "HostConfig"), "Mounts").push_back(mount_entry(mount));
}

/// An item of `Binds` becomes one of `Mounts`, since the engine would make an empty folder for a source that is gone.
void replace_source(const ConfinedSource& confined, json::object& host_config) {
  const auto is_confined = [&](const DockerMount& mount) {
    return mount.type == DockerMount::Type::bind && mount.source == confined.bind.path &&
           mount.read_only == confined.bind.read_only;
  };
  for (json::value& item : array_at(host_config, "Mounts")) {
    if (is_confined(DockerMount::from_mount(Peek(item)))) item.as_object()["Source"] = confined.source;
  }
  for (const json::value& item : std::exchange(array_at(host_config, "Binds"), {})) {
    if (const DockerMount bind = DockerMount::from_bind(Peek(item).text()); is_confined(bind)) {
      array_at(host_config, "Mounts")
          .push_back(mount_entry({MountSpec::Type::bind, confined.source, bind.target, bind.read_only}));
    } else {
      array_at(host_config, "Binds").push_back(item);
    }
  }
}

void add_limits(const ResourceLimits& limits, json::object& host_config) {
  if (limits.cpu_millis) host_config["NanoCpus"] = *limits.cpu_millis * 1'000'000;
  if (limits.memory_bytes) host_config["Memory"] = *limits.memory_bytes;
  // The kernel takes weights from 2 to 262,144.
  if (limits.cpu_request_millis > 0)
    host_config["CpuShares"] = std::clamp<std::int64_t>(limits.cpu_request_millis * 1024 / 1000, 2, 262'144);
}

void force_memory_limit(std::int64_t limit, json::object& host_config) {
  host_config["Memory"] = limit;
  // MemorySwap is memory and swap together. Left out, it would be twice the limit.
  host_config["MemorySwap"] = limit;
  // The engine refuses a reservation above the limit.
  if (Peek(host_config)["MemoryReservation"].integer() > limit) host_config["MemoryReservation"] = limit;
}

void force_user(const RunAs& run_as, json::object& body) {
  body["User"] = run_as.ids();
  json::array options = string_list({"no-new-privileges"});
  for (const Peek option : Peek(body)["HostConfig"]["SecurityOpt"].items()) {
    if (!option.text().starts_with("no-new-privileges")) options.emplace_back(option.text());
  }
  object_at(body, "HostConfig")["SecurityOpt"] = std::move(options);
}

void add_host_name(const SandboxSpec& sandbox, json::object& body) {
  const std::string mode = Peek(body)["HostConfig"]["NetworkMode"].text();
  const bool is_borrowed =
      mode == "host" || mode.starts_with("container:") || Peek(body)["HostConfig"]["UTSMode"].text() == "host";
  if (!is_borrowed && !sandbox.hostname.empty()) body.emplace("Hostname", sandbox.hostname);
}

json::object image_and_labels(std::string_view image, const Labels& labels) {
  json::object body{{"Image", image}};
  body["Labels"] = string_map(labels);
  return body;
}

/// For a container of a template, whose `docker:` field has the last word.
json::object template_body(const ContainerSpec& spec) {
  json::object body = image_and_labels(spec.image, spec.labels);
  json::array& lines = array_at(body, "Env");
  for (const auto& [name, value] : spec.env) lines.emplace_back(fmt::format("{}={}", name, value));
  if (!spec.entrypoint.empty()) body["Entrypoint"] = string_list(spec.entrypoint);
  if (!spec.args.empty()) body["Cmd"] = string_list(spec.args);
  if (!spec.working_dir.empty()) body["WorkingDir"] = spec.working_dir;
  if (!spec.user.empty()) body["User"] = spec.user;
  if (spec.stdin_open) body["OpenStdin"] = true;
  if (spec.tty) body["Tty"] = true;
  if (!spec.stop_signal.empty()) body["StopSignal"] = spec.stop_signal;
  if (spec.shared_memory_bytes) object_at(body, "HostConfig")["ShmSize"] = *spec.shared_memory_bytes;
  if (const auto* own = std::get_if<SandboxSpec>(&spec.sandbox)) add_ports(own->ports, body);
  add_limits(spec.limits, object_at(body, "HostConfig"));
  add_mount_entries(spec.mounts, body);
  if (spec.extra_group) object_at(body, "HostConfig")["GroupAdd"] = string_list({std::to_string(*spec.extra_group)});
  // `mounts` has the anonymous volumes, with names.
  lay_over(body, without_anonymous_volumes(spec.docker.fields()));
  return body;
}

/// For a container from `docker run`, whose client expects to find again what it sent.
json::object client_body(const ContainerSpec& spec) {
  json::object body = spec.docker.fields();
  lay_over(body, image_and_labels(spec.image, spec.labels));
  add_mount_entries(spec.mounts, body);
  return body;
}

}  // namespace

json::object container_body(const ContainerSpec& spec) {
  json::object body = spec.is_from_docker_client ? client_body(spec) : template_body(spec);
  for (const auto& [name, value] : spec.forced_env) set_engine_variable(body, name, value);
  if (spec.run_as) force_user(*spec.run_as, body);
  add_gpu_requests(spec, body);
  if (spec.limits.is_memory_charged && spec.limits.memory_bytes)
    force_memory_limit(*spec.limits.memory_bytes, object_at(body, "HostConfig"));
  for (const ConfinedSource& confined : spec.confined_sources) replace_source(confined, object_at(body, "HostConfig"));

  if (const auto* own = std::get_if<SandboxSpec>(&spec.sandbox)) {
    add_host_name(*own, body);
    add_endpoints(*own, body);
  } else {
    take_network_fields(body);
    object_at(body, "HostConfig")["NetworkMode"] = "container:" + std::get<SandboxId>(spec.sandbox).id;
  }
  return body;
}

json::object sandbox_body(const SandboxSpec& spec, std::string_view pause_image) {
  json::object body = pause_body(pause_image, spec.labels, spec.mounts);
  body["User"] = "65534:65534";
  array_at(object_at(body, "HostConfig"), "CapDrop").emplace_back("ALL");
  add_ports(spec.ports, body);
  for (const DockerBody& docker : spec.docker) {
    json::object passed = docker.fields();
    lay_over(body, take_network_fields(passed));
  }
  add_host_name(spec, body);
  add_endpoints(spec, body);
  return body;
}

json::object pause_body(std::string_view pause_image, const Labels& labels, const std::vector<MountSpec>& mounts) {
  json::object body = image_and_labels(pause_image, labels);
  array_at(body, "Entrypoint").emplace_back("/pause");
  add_mount_entries(mounts, body);
  return body;
}

}  // namespace drover
