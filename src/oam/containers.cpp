#include "oam/containers.hpp"

#include "base/encoding.hpp"

namespace drover::oam {
namespace {

void mount(Template& pod, Container& container, TemplateVolume volume, Mount how) {
  how.name = volume.name;
  container.mounts.push_back(std::move(how));
  if (pod.find_volume(volume.name) == nullptr) pod.volumes.push_back(std::move(volume));
}

void add_needs(const Containerized& workload, const ContainerNeeds& needs, Template& pod, Container& container) {
  for (const auto& [name, need] :
       {std::pair("cpu", needs.cpu), std::pair("memory", needs.memory), std::pair("gpu", needs.gpu)}) {
    if (need) container.resources.requests[name] = need->amount;
  }
  for (const NamedNeed& need : needs.extended) container.resources.requests[need.name] = need.amount;
  for (const VolumeNeed& need : needs.volumes) {
    TemplateVolume volume{need.name};
    if (need.disk.is_ephemeral) {
      volume.empty_dir.emplace();
    } else if (need.sharing == Sharing::shared || workload.spec.is_singleton()) {
      volume.volume = {fmt::format("{}-{}", workload.meta.name, need.name)};
    } else {
      volume.per_replica.emplace();
    }
    mount(pod, container, volume, {.path = need.path, .read_only = need.access == AccessMode::read_only});
  }
}

void add_file(const Containerized& workload, const ConfigFile& file, Template& pod, Container& container,
              NameMap<std::string>& files) {
  const std::string key = short_hash(container.name + file.path, 12);
  TemplateVolume volume{"config-" + key};
  const KeyReference source = file.secret.value_or(KeyReference{workload.meta.name, key});
  const Files one{.name = source.name, .items = {{{source.key}, source.key}}, .optional = source.optional};
  if (file.secret) {
    volume.secret = SecretFiles{one};
  } else {
    volume.config_map = ConfigMapFiles{one};
  }
  if (!file.secret) files[key] = file.value;
  mount(pod, container, volume, {.path = file.path, .sub_path = source.key});
}

}  // namespace

Template template_of(const Containerized& workload, NameMap<std::string>& files) {
  Template pod;
  for (const OamContainer& given : workload.spec.containers) {
    Container container{.name = given.name,
                        .image = given.image,
                        .command = given.command,
                        .args = given.args,
                        .readiness = given.readiness,
                        .liveness = given.liveness};
    for (const Variable& variable : given.env)
      container.env.push_back(
          {variable.name, variable.value, variable.secret ? std::optional(EnvSource{variable.secret}) : std::nullopt});
    for (const ContainerPort& port : given.ports)
      container.ports.push_back({.name = port.name, .container_port = port.number, .protocol = port.protocol});
    add_needs(workload, given.needs, pod, container);
    for (const ConfigFile& file : given.config) add_file(workload, file, pod, container, files);
    if (!given.pull_secret.empty()) pod.pull_secrets.push_back({given.pull_secret});
    pod.containers.push_back(std::move(container));
  }
  return pod;
}

}  // namespace drover::oam
