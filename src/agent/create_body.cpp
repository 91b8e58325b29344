#include "agent/create_body.hpp"

#include "agent/container_limits.hpp"
#include "agent/log_keeping.hpp"
#include "model/needs.hpp"
#include "wire/labels.hpp"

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

json::object labelled_body(const AssignmentContext& context, std::string_view image, std::string_view part) {
  const wire::Assignment& replica = context.assignment;
  json::object all = string_map(replica.labels.empty() ? context.recipe().labels : replica.labels);
  for (const auto& [key, value] : context.marks()) all[key] = value;
  for (const auto& [key, value] : log_owner_labels(context)) all[key] = value;
  all[labels::ns] = replica.ns;
  all[labels::workload] = replica.workload;
  all[labels::replica] = replica.name;
  all[labels::container] = part;
  all[labels::name] = replica.manual ? replica.manual->name : context.engine_name(part);
  json::object body{{"Image", image}};
  body["Labels"] = std::move(all);
  return body;
}

json::object pause_body(const AssignmentContext& context, std::string_view image, std::string_view part,
                        json::array mounts) {
  json::object body = labelled_body(context, image, part);
  array_at(body, "Entrypoint").emplace_back("/pause");
  object_at(body, "HostConfig")["Mounts"] = std::move(mounts);
  return body;
}

class Environment {
 public:
  Environment(const AssignmentContext& context, std::string_view holders_address)
      : context_(context), bundle_(*context.bundle), holders_address_(holders_address) {}

  Result<json::array> of(const Container& container) {
    if (container.expands && context_.assignment.run)
      variables_["DROVER_JOB_INDEX"] = std::to_string(context_.assignment.run->index);
    variables_.insert(bundle_.service_variables.begin(), bundle_.service_variables.end());
    for (const EnvFrom& from : container.env_from) {
      if (from.secret) TRY(add_all("Secret", bundle_.secrets, *from.secret, from.prefix));
      if (from.config_map) TRY(add_all("ConfigMap", bundle_.config_maps, *from.config_map, from.prefix));
    }
    for (const EnvVar& variable : container.env) {
      if (!variable.from)
        variables_[variable.name] = container.expands ? expand_references(variable.value, variables_) : variable.value;
      if (variable.from && variable.from->field) variables_[variable.name] = own(variable.from->field->field);
      if (variable.from && variable.from->secret)
        TRY(add_one("Secret", bundle_.secrets, *variable.from->secret, variable.name));
      if (variable.from && variable.from->config_map)
        TRY(add_one("ConfigMap", bundle_.config_maps, *variable.from->config_map, variable.name));
    }
    json::array lines;
    for (const auto& [name, value] : variables_) {
      if (!is_utf8(value) || value.find('\0') != std::string::npos) {
        return fail(Code::invalid, "the value for {} is not text, so it cannot be a variable; mount it as a file",
                    name);
      }
      lines.emplace_back(fmt::format("{}={}", name, value));
    }
    return lines;
  }

  json::array words_of(const Container& container, Strings words) const {
    for (std::string& word : words) word = container.expands ? expand_references(word, variables_) : word;
    return string_list(words);
  }

 private:
  using Sources = NameMap<NameMap<Bytes>>;

  std::string own(OwnField field) const {
    const wire::Assignment& replica = context_.assignment;
    const AgentSettings& node = context_.host.settings;

    const std::string address = replica.address                              ? replica.address.text()
                                : context_.recipe().network_mode() == "host" ? node.address
                                                                             : holders_address_;
    return std::array{replica.name, replica.ns, replica.uid, node.node, address, node.address}.at(
        static_cast<std::size_t>(field));
  }

  Result<> add_all(std::string_view kind, const Sources& sources, const NameReference& reference,
                   const std::string& prefix) {
    const NameMap<Bytes>* values = lookup(sources, reference.name);
    if (values == nullptr)
      return reference.optional ? Result<>()
                                : fail(Code::not_found, "the {} {} does not exist", kind, quote(reference.name));
    for (const auto& [key, value] : *values) variables_[prefix + key] = value.raw;
    return {};
  }

  Result<> add_one(std::string_view kind, const Sources& sources, const KeyReference& reference,
                   const std::string& variable) {
    const NameMap<Bytes>* values = lookup(sources, reference.name);
    const Bytes* value = values == nullptr ? nullptr : lookup(*values, reference.key);
    if (value != nullptr) variables_[variable] = value->raw;
    if (value != nullptr || reference.optional) return {};
    return fail(Code::not_found, "the {} {} has no key {}", kind, quote(reference.name), quote(reference.key));
  }

  const AssignmentContext& context_;
  const wire::Bundle& bundle_;
  std::string holders_address_;
  NameMap<std::string> variables_;
};

void add_ports(const Container& container, json::object& body) {
  for (const Port& port : container.ports) {
    const std::string key = fmt::format("{}/{}", port.container_port, lowercase(name_of(port.protocol)));
    object_at(object_at(body, "ExposedPorts"), key);
    if (port.host_port == 0) continue;
    array_at(object_at(object_at(body, "HostConfig"), "PortBindings"), key)
        .push_back(json::object{{"HostIp", port.host_ip}, {"HostPort", std::to_string(port.host_port)}});
  }
}

void add_resources(const Container& container, json::object& host_config) {
  const Amounts& limits = container.resources.limits;
  if (const Quantity* cpu = lookup(limits, "cpu")) host_config["NanoCpus"] = cpu->millis() * 1'000'000;
  if (const Quantity* memory = lookup(limits, "memory")) host_config["Memory"] = memory->whole();
  // Under contention, CPU time follows the requests. The kernel takes weights from 2 to 262,144.
  if (const std::int64_t millis = requests_of(container).cpu_millis; millis > 0) {
    host_config["CpuShares"] = std::clamp<std::int64_t>(millis * 1024 / 1000, 2, 262'144);
  }
}

/// The containers share out the replica's GPUs in order. An init container runs alone, and takes the first.
Strings gpus_for(const AssignmentContext& context, const Container& container) {
  const std::vector<Container>& mains = context.recipe().containers;
  const auto own = std::ranges::find(mains, container.name, &Container::name);
  std::int64_t taken = 0;
  for (auto earlier = mains.begin(); own != mains.end() && earlier != own; ++earlier)
    taken += requests_of(*earlier)[gpu_resource];
  const Strings& all = context.assignment.gpus;
  return {all.begin() + std::min(taken, std::ssize(all)),
          all.begin() + std::min(taken + requests_of(container)[gpu_resource], std::ssize(all))};
}

/// Has the requests that came through `docker:` name the GPUs that were chosen. False if there are none.
bool pin_gpu_requests(json::object& body, Strings gpus, const Strings& named) {
  std::erase_if(gpus, [&](const std::string& gpu) { return std::ranges::count(named, gpu) > 0; });
  bool has_any = false;
  for (json::value& request : array_at(object_at(body, "HostConfig"), "DeviceRequests")) {
    const std::optional<GpuRequest> wanted = GpuRequest::of(Peek(request));
    has_any |= wanted.has_value();
    if (!wanted || wanted->count == 0 || wanted->count > std::ssize(gpus)) continue;
    request.as_object()["DeviceIDs"] = string_list({gpus.begin(), gpus.begin() + wanted->count});
    request.as_object()["Count"] = 0;
    gpus.erase(gpus.begin(), gpus.begin() + wanted->count);
  }
  return has_any;
}

json::object device_request_for(GpuDelivery delivery, Strings gpus) {
  if (delivery == GpuDelivery::cdi) {
    for (std::string& gpu : gpus) gpu.insert(0, "nvidia.com/gpu=");
    return {{"DeviceIDs", string_list(gpus)}, {"Driver", "cdi"}};
  }
  json::object request{{"DeviceIDs", string_list(gpus)}, {"Driver", ""}};
  array_at(request, "Capabilities").emplace_back(string_list({"gpu"}));
  return request;
}

/// NVIDIA's hook opens the devices' cgroup behind the engine's back, so `systemctl daemon-reload` or an update of the
/// container closes it again. Devices that the engine was told of stay open.
void add_gpu_devices(const GpuFacts& facts, const Strings& ids, json::object& body) {
  Strings paths;
  for (const Gpu& gpu : facts.found) {
    if (!gpu.device.empty() && std::ranges::any_of(ids, [&](const std::string& id) { return gpu.is_called(id); }))
      paths.push_back(gpu.device);
  }
  if (paths.empty()) return;
  paths.insert(paths.end(), facts.control_devices.begin(), facts.control_devices.end());
  json::array& devices = array_at(object_at(body, "HostConfig"), "Devices");
  for (const std::string& path : paths) {
    const auto is_this = [&](const json::value& device) { return Peek(device)["PathInContainer"].text() == path; };
    if (std::ranges::none_of(devices, is_this))
      devices.emplace_back(json::object{{"PathOnHost", path}, {"PathInContainer", path}, {"CgroupPermissions", "rw"}});
  }
}

void add_gpus(const AssignmentContext& context, const Container& container, json::object& body) {
  const GpuRequest asked = container.docker.options().gpus;
  // Which GPU a UUID stands for shows only once the container holds it.
  const bool goes_by_uuid = std::ranges::any_of(asked.ids, [](const std::string& id) { return !parse_integer(id); });
  const Strings gpus = goes_by_uuid      ? Strings()
                       : asked.wants_all ? context.assignment.gpus
                                         : gpus_for(context, container);
  const Peek passed = container.docker.host_config();
  // Where NVIDIA's runtime is the default, this variable alone hands out GPUs, and CUDA's images set it to all.
  if (context.host.has_gpus && passed["DeviceRequests"].items().empty() && !passed["Runtime"].exists())
    set_engine_variable(body, "NVIDIA_VISIBLE_DEVICES", gpus.empty() ? "void" : join(gpus, ","));
  if (context.host.has_gpus || !gpus.empty()) set_engine_variable(body, "DROVER_GPUS", join(gpus, ","));
  const GpuDelivery delivery = context.host.gpus.delivery;
  if (delivery == GpuDelivery::hook) add_gpu_devices(context.host.gpus, goes_by_uuid ? asked.ids : gpus, body);
  if (gpus.empty()) return;
  object_at(body, "Labels")[labels::gpus] = join(gpus, ",");
  if (delivery == GpuDelivery::none || pin_gpu_requests(body, gpus, asked.ids)) return;
  array_at(object_at(body, "HostConfig"), "DeviceRequests").emplace_back(device_request_for(delivery, gpus));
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

void add_host_name(const AssignmentContext& context, json::object& body) {
  const std::string mode = Peek(body)["HostConfig"]["NetworkMode"].text();
  const bool borrowed =
      mode == "host" || mode.starts_with("container:") || Peek(body)["HostConfig"]["UTSMode"].text() == "host";
  if (!borrowed) body.emplace("Hostname", context.assignment.name);
}

}  // namespace

Result<json::object> container_body(const AssignmentContext& context, const Container& container, json::array mounts,
                                    std::string_view network_holder, std::string_view holders_address) {
  json::object body = labelled_body(context, image_to_run(container, *context.bundle), container.name);
  if (std::ranges::count(context.recipe().init_containers, container.name, &Container::name) > 0)
    object_at(body, "Labels")[labels::init] = "true";
  Environment environment(context, holders_address);
  TRY_LET(lines, environment.of(container));
  body["Env"] = std::move(lines);
  if (!container.command.empty()) body["Entrypoint"] = environment.words_of(container, container.command);
  if (!container.args.empty()) body["Cmd"] = environment.words_of(container, container.args);
  if (!container.working_dir.empty()) body["WorkingDir"] = container.working_dir;
  if (container.stdin_open) body["OpenStdin"] = true;
  if (container.tty) body["Tty"] = true;
  add_ports(container, body);
  add_resources(container, object_at(body, "HostConfig"));
  object_at(body, "HostConfig")["Mounts"] = std::move(mounts);
  if (const std::optional<std::int64_t> group = context.recipe().volume_group)
    object_at(body, "HostConfig")["GroupAdd"] = string_list({std::to_string(*group)});
  // `mounts` has those, with names.
  lay_over(body, without_anonymous_volumes(container.docker.fields()));
  if (context.assignment.run)
    set_engine_variable(body, "DROVER_JOB_INDEX", std::to_string(context.assignment.run->index));
  add_gpus(context, container, body);
  hold_to_memory_charge(container, context.assignment.memory_cap, body);

  if (network_holder.empty()) {
    add_host_name(context, body);
  } else {
    take_network_fields(body);
    object_at(body, "HostConfig")["NetworkMode"] = fmt::format("container:{}", network_holder);
  }
  return body;
}

json::object manual_body(const AssignmentContext& context) {
  const Container& container = context.recipe().containers.front();
  json::object body = container.docker.fields();
  for (const EnvVar& variable : container.env) set_engine_variable(body, variable.name, variable.value);
  lay_over(body, labelled_body(context, container.image, container.name));
  add_gpus(context, container, body);
  hold_to_memory_charge(container, context.assignment.memory_cap, body);
  return body;
}

json::object network_holder_body(const AssignmentContext& context, std::string_view pause_image, json::array mounts) {
  json::object body = pause_body(context, pause_image, network_part, std::move(mounts));
  body["User"] = "65534:65534";
  array_at(object_at(body, "HostConfig"), "CapDrop").emplace_back("ALL");
  for (const Container* container : context.recipe().all_containers()) {
    add_ports(*container, body);
    json::object passed = container->docker.fields();
    lay_over(body, take_network_fields(passed));
  }
  add_host_name(context, body);
  return body;
}

json::object copy_helper_body(const AssignmentContext& context, std::string_view pause_image, json::array mounts) {
  return pause_body(context, pause_image, files_part, std::move(mounts));
}

}  // namespace drover
