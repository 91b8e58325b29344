#include "model/needs.hpp"

#include "model/config.hpp"
#include "model/docker_features.hpp"
#include "model/quota.hpp"

namespace drover {
namespace {

void add_once(Strings& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

HostPort host_port(std::int64_t number, std::string_view protocol, std::string_view address, std::int64_t inner) {
  return {number, lowercase(protocol), std::string(address == "0.0.0.0" || address == "::" ? "" : address), inner};
}

void add_environment(const Container& container, Needs& needs) {
  const auto add_key = [&](const Kind& kind, const std::optional<KeyReference>& key) {
    if (key) needs.inputs.push_back({&kind, key->name, key->key, key->optional});
  };
  const auto add_whole = [&](const Kind& kind, const std::optional<NameReference>& whole) {
    if (whole) needs.inputs.push_back({&kind, whole->name, "", whole->optional});
  };
  for (const EnvVar& variable : container.env) {
    if (!variable.from) continue;
    add_key(Secret::info(), variable.from->secret);
    add_key(ConfigMap::info(), variable.from->config_map);
  }
  for (const EnvFrom& from : container.env_from) {
    add_whole(Secret::info(), from.secret);
    add_whole(ConfigMap::info(), from.config_map);
  }
}

void add_mount(const Mount& mount, const TemplateVolume& volume, Needs& needs) {
  if (const auto name = volume.volume_name()) {
    add_once(needs.volumes, *name);
    needs.writes_volumes |= !mount.read_only;
  } else if (const Files* files = volume.files()) {
    const Kind* kind = volume.secret ? &Secret::info() : &ConfigMap::info();
    // The engine would answer a subPath that is no key with a puzzling error.
    needs.inputs.push_back({kind, files->name, files->items.empty() ? mount.sub_path : "", files->optional});
    for (const KeyToPath& item : files->items) needs.inputs.push_back({kind, files->name, item.key, files->optional});
  } else if (volume.per_replica) {
    needs.writes_volumes = true;
  } else if (volume.host_path && !volume.host_path->shared && !mount.read_only) {
    add_once(needs.host_data, volume.host_path->path);
  }
}

/// The containers share one network, so any of them may say what that is.
NetworkAttachments network_attachments_of(const Template& whole) {
  const NetworkAttachments usual{{default_network, {}}};
  NetworkAttachments all;
  for (const Container* container : whole.all_containers()) {
    const NetworkAttachments& own = container->docker.options().network_attachments;
    if (own.empty()) return {};
    for (const auto& [network, aliases] : own == usual ? NetworkAttachments() : own)
      std::ranges::copy(aliases, std::back_inserter(all[network]));
  }
  return all.empty() ? usual : all;
}

void add_docker_mounts(const DockerOptions& docker, Needs& needs) {
  for (const DockerMount& mount : docker.mounts) {
    if (mount.source.empty()) continue;
    if (!mount.read_only) add_once(needs.host_data, mount.source);
    if (mount.type == DockerMount::Type::volume) add_once(needs.engine_volumes, mount.source);
  }
}

void add_gpu_needs(const Container& container, Needs& needs) {
  const GpuRequest& gpus = container.docker.options().gpus;
  needs.wants_all_gpus |= gpus.wants_all;
  for (const std::string& id : gpus.ids) add_once(needs.gpus, id);
  const Requirements& asked = container.resources;
  GpuDemand& demand = needs.gpu_demand;
  if (!asked.gpu_models.empty()) demand.models = asked.gpu_models;
  if (asked.gpu_memory) demand.memory_bytes = std::max(demand.memory_bytes, asked.gpu_memory->whole());
}

}  // namespace

bool HostPort::clashes_with_any(const std::vector<HostPort>& taken) const {
  return std::ranges::any_of(taken, [this](const HostPort& other) {
    return number == other.number && protocol == other.protocol &&
           (address.empty() || other.address.empty() || address == other.address);
  });
}

std::vector<HostBind> host_binds_of(const Template& whole, const Container& container) {
  std::vector<HostBind> binds;
  for (const Mount& mount : container.mounts) {
    if (const std::optional<HostPath>& host = whole.find_volume(mount.name)->host_path)
      binds.push_back({mount.sub_path.empty() ? host->path : qualified(host->path, mount.sub_path), mount.read_only});
  }
  for (const DockerMount& mount : container.docker.options().mounts) {
    if (mount.type == DockerMount::Type::bind) binds.push_back({mount.source, mount.read_only, mount.creates_source});
  }
  return binds;
}

bool mounts_host_paths(const Template& whole) {
  return std::ranges::any_of(whole.all_containers(),
                             [&](const Container* container) { return !host_binds_of(whole, *container).empty(); });
}

std::vector<HostPort> host_ports_of(const Template& whole, const Container& container) {
  std::vector<HostPort> ports;
  const bool on_host_network = whole.network_mode() == "host";
  for (const Port& port : container.ports) {
    const std::int64_t number = on_host_network ? port.container_port : port.host_port;
    if (number != 0) ports.push_back(host_port(number, name_of(port.protocol), port.host_ip, port.container_port));
  }
  for (const DockerPortBinding& binding : container.docker.options().port_bindings)
    ports.push_back(host_port(binding.host_port, binding.protocol, binding.host_ip, binding.container_port));
  return ports;
}

Resources requests_of(const Container& container) {
  const DockerOptions& docker = container.docker.options();
  Amounts amounts = container.resources.requests;
  amounts.merge(Amounts(container.resources.limits));
  Resources wanted = Resources::of(amounts);
  if (!amounts.contains("cpu")) wanted.cpu_millis = docker.nano_cpus.value_or(0) / 1'000'000;
  if (!amounts.contains("memory")) wanted.memory_bytes = docker.memory_bytes.value_or(0);
  if (wanted.cpu_millis == 0) wanted.cpu_millis = docker.cpu_quota_millis;
  const GpuRequest& gpus = docker.gpus;
  if (const std::int64_t count = std::max<std::int64_t>(gpus.count + std::ssize(gpus.ids), gpus.wants_all ? 1 : 0);
      count * whole_gpu > wanted[gpu_resource])
    wanted.counted[std::string(gpu_resource)] = count * whole_gpu;
  return wanted;
}

std::int64_t memory_limit_under_quota(const Container& container, std::int64_t default_limit) {
  const std::int64_t limit = std::max(Resources::of(container.resources.limits).memory_bytes,
                                      container.docker.options().memory_bytes.value_or(0));
  if (limit > 0) return limit;
  const std::int64_t request = requests_of(container).memory_bytes;
  return std::max(request > 0 ? request : default_limit, least_memory_limit);
}

Needs needs_of(const Template& whole) {
  Needs needs;
  for (const Container& container : whole.containers) needs.resources += requests_of(container);
  for (const Container& container : whole.init_containers) {
    needs.resources = Resources::most_of(needs.resources, requests_of(container));
  }
  needs.resources.replicas = 1;
  for (const Container* container : whole.all_containers()) {
    std::ranges::copy(host_ports_of(whole, *container), std::back_inserter(needs.ports));
    add_environment(*container, needs);
    for (const Mount& mount : container->mounts) add_mount(mount, *whole.find_volume(mount.name), needs);
    const DockerOptions& docker = container->docker.options();
    add_docker_mounts(docker, needs);
    for (const std::string& network : docker.networks) add_once(needs.networks, network);
    add_gpu_needs(*container, needs);
    if (const std::string field = engine_field_in(container->docker); needs.engine_field.empty() && !field.empty())
      needs.engine_field = "docker." + field;
  }
  const auto is_on_ipv6 = [](const HostPort& port) { return cut(port.address, ':').has_value(); };
  if (needs.engine_field.empty() && std::ranges::any_of(needs.ports, is_on_ipv6))
    needs.engine_field = "a hostIP of IPv6";
  needs.network_attachments = network_attachments_of(whole);
  for (const auto& [name, path] : whole.shared_on_node) add_once(needs.volumes, name);
  // `docker run` mounts its Volumes through `docker:`.
  for (const TemplateVolume& volume : whole.volumes) {
    if (volume.volume) add_once(needs.volumes, volume.volume->name);
  }
  for (const NameReference& login : whole.pull_secrets)
    needs.inputs.push_back({&Secret::info(), login.name, "", login.optional, true});
  return needs;
}

}  // namespace drover
