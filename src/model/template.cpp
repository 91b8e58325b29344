#include "model/template.hpp"

#include <set>

#include "model/gpu_rules.hpp"
#include "model/needs.hpp"

namespace drover {
namespace {

constexpr std::size_t most_containers = 64;

template <class T>
void describe_place(Fields<T>& fields, std::string_view usual_mode) {
  fields.template add<std::optional<std::int64_t>>("mode", &T::mode, usual_mode).range(0, 0777).format("file-mode");
  fields.template add<std::int64_t>("user", &T::user, "The number of its owner.").range(0, highest_id);
  fields.template add<std::int64_t>("group", &T::group, "The number of its group.").range(0, highest_id);
}

template <class T>
void describe_files(Fields<T>& fields, std::string_view name_field) {
  fields.template add<std::string>(name_field, &T::name, "In the same namespace.").required().check(check_name);
  fields.template add<std::vector<KeyToPath>>("items", &T::items, "Only these keys. Default: a file for each key.");
  fields.template add<std::vector<FilePlace>>("folders", &T::folders,
                                              "Those that are empty, or have a mode or an owner.");
  fields.template add<std::int64_t>("defaultMode", &T::default_mode, "The files' permissions; 420 is `0644`.")
      .range(0, 0777)
      .format("file-mode");
  fields.template add<bool>("optional", &T::optional, "Leave out what is missing, and do not wait.");
}

void check_mounts(const Template& whole, const Container& container, ValidationErrors& faults) {
  std::vector<std::string_view> names;
  std::ranges::transform(whole.volumes, std::back_inserter(names), &TemplateVolume::name);
  for (std::size_t i = 0; i < container.mounts.size(); ++i) {
    const Mount& mount = container.mounts[i];
    const ValidationErrors::Inside inside(faults, fmt::format("volumeMounts[{}]", i));
    const TemplateVolume* volume = whole.find_volume(mount.name);
    if (volume != nullptr && volume->upload && !mount.sub_path.empty())
      faults.add("subPath", "an Upload is mounted whole");
    if (volume == nullptr) {
      faults.add("name",
                 fmt::format("the template has no volume {}{}", quote(mount.name), suggestion(mount.name, names)));
    }
  }
}

void check_network(const Template& whole, const Container& container, ValidationErrors& faults) {
  const std::string& own = container.docker.options().network_mode;
  if (!own.empty() && own != whole.network_mode()) {
    faults.add("docker.HostConfig.NetworkMode",
               "a replica has one network, and another container asks for " + quote(whole.network_mode()));
  }
  const auto is_mapped = [](const Port& port) {
    return (port.host_port != 0 && port.host_port != port.container_port) || !port.host_ip.empty();
  };
  if (whole.network_mode() == "host" && std::ranges::any_of(container.ports, is_mapped)) {
    faults.add("ports", "on the host's network nothing is mapped, so there can be no other hostPort and no hostIP");
  }
}

void check_init_container(const Container& container, ValidationErrors& faults) {
  if (container.readiness || container.liveness || container.startup) faults.add("an init container takes no probes");
  if (container.may_end() || !container.dependencies.empty() || !container.post_start.empty() ||
      !container.pre_stop.empty())
    faults.add("an init container takes no restartPolicy, maxRestarts, dependsOn, postStart or preStop");
  if (container.docker.options().acts_on_exit()) {
    faults.add("docker.HostConfig", "an init container stays as it ended, so it takes no AutoRemove or RestartPolicy");
  }
}

void check_start_order(const Template& whole, ValidationErrors& faults) {
  // Each pass finds the containers whose dependencies can all start. What is left waits for ever.
  std::set<std::string_view> startable;
  const auto can_start = [&](const Dependency& dependency) { return startable.contains(dependency.name); };
  for (std::size_t pass = 0; pass < whole.containers.size(); ++pass) {
    for (const Container& container : whole.containers) {
      if (std::ranges::all_of(container.dependencies, can_start)) startable.insert(container.name);
    }
  }
  for (std::size_t i = 0; i < whole.containers.size(); ++i) {
    if (!startable.contains(whole.containers[i].name))
      return faults.add(fmt::format("containers[{}].dependsOn", i),
                        "it leads round in a circle, or to a name that none of the containers has");
  }
}

void check_containers(const Template& whole, ValidationErrors& faults) {
  if (whole.containers.empty()) return faults.add("containers", "give at least one");
  const std::vector<const Container*> all = whole.all_containers();
  if (all.size() > most_containers) {
    return faults.add("containers", fmt::format("more than the limit of {} in one replica", most_containers));
  }
  check_start_order(whole, faults);
  std::set<std::string_view> names;
  std::vector<HostPort> ports;
  const std::size_t inits = whole.init_containers.size();
  for (std::size_t i = 0; i < all.size(); ++i) {
    const ValidationErrors::Inside inside(
        faults, i < inits ? fmt::format("initContainers[{}]", i) : fmt::format("containers[{}]", i - inits));
    if (!names.insert(all[i]->name).second) faults.add("name", "another container has this name");
    if (i < inits) check_init_container(*all[i], faults);
    check_mounts(whole, *all[i], faults);
    check_network(whole, *all[i], faults);
    for (const HostPort& port : host_ports_of(whole, *all[i])) {
      if (port.clashes_with_any(ports))
        faults.add("ports", fmt::format("host port {} is asked for twice", port.number));
      ports.push_back(port);
    }
  }
}

void check_volumes(const Template& whole, ValidationErrors& faults) {
  for (const auto& [name, what] : whole.shared_on_node) {
    if (const FieldError objection = check_name(name)) faults.add("sharedOnNode." + name, *objection);
  }
  std::set<std::string_view> mounted;
  for (const Container* container : whole.all_containers()) {
    for (const Mount& mount : container->mounts) mounted.insert(mount.name);
  }
  for (std::size_t i = 0; i < whole.volumes.size(); ++i) {
    const TemplateVolume& volume = whole.volumes[i];
    const std::string field = fmt::format("volumes[{}].name", i);
    if (whole.find_volume(volume.name) != &volume) faults.add(field, "another volume has this name");
    if (!mounted.contains(volume.name)) faults.warn(field, "no container mounts this volume");
  }
}

}  // namespace

void NamedVolume::describe(Fields<NamedVolume>& fields) {
  fields.add("name", &NamedVolume::name, "In the same namespace.").required().check(check_name);
}

void HostPath::describe(Fields<HostPath>& fields) {
  fields.add("path", &HostPath::path, "It must exist on the node.").required().check(check_absolute_path);
  fields.add("shared", &HostPath::shared, "It is the same on every node, so writing to it ties no replica to one.");
}

void EmptyDir::describe(Fields<EmptyDir>& fields) { fields.add("medium", &EmptyDir::medium, "Where it is kept."); }

void KeyToPath::describe(Fields<KeyToPath>& fields) {
  fields.add("key", &KeyToPath::key, "Which value.").required().check(check_data_key);
  fields.add<std::string>("path", &KeyToPath::path, "The file, inside the volume.").required().check(check_inner_path);
  describe_place(fields, "In place of `defaultMode`.");
}

void FilePlace::describe(Fields<FilePlace>& fields) {
  fields.add("path", &FilePlace::path, "Inside the volume. Default: its top.").check(check_inner_path);
  describe_place(fields, "Default: 493, which is `0755`.");
}

void SecretFiles::describe(Fields<SecretFiles>& fields) { describe_files(fields, "secretName"); }

void ConfigMapFiles::describe(Fields<ConfigMapFiles>& fields) { describe_files(fields, "name"); }

std::optional<std::string> TemplateVolume::volume_name() const {
  if (host_path || empty_dir || per_replica || upload || files() != nullptr) return std::nullopt;
  return volume ? volume->name : name;
}

const Files* TemplateVolume::files() const {
  if (secret) return &*secret;
  return config_map ? &*config_map : nullptr;
}

void TemplateVolume::describe(Fields<TemplateVolume>& fields) {
  fields.add("name", &TemplateVolume::name, "For `volumeMounts`. Alone, it stands for the Volume of this name.")
      .required()
      .check(check_short_name);
  fields.add("volume", &TemplateVolume::volume, "A Volume, which keeps its data and ties the replica to its node.");
  fields.add("hostPath", &TemplateVolume::host_path, "A file or folder of the node.");
  fields.add("emptyDir", &TemplateVolume::empty_dir,
             "A folder that goes with the replica. Write `{}` for the default.");
  fields.add("secret", &TemplateVolume::secret, "A Secret's values as files.");
  fields.add("configMap", &TemplateVolume::config_map, "A ConfigMap's values as files.");
  fields.add("perReplica", &TemplateVolume::per_replica, "A Volume for each seat, named NAME-SEAT. Write `{}`.");
  fields.add("upload", &TemplateVolume::upload,
             "For a Job: each replica's own writable copy of an Upload, which goes with the replica.");
  fields.rule([](const TemplateVolume& given, ValidationErrors& faults) {
    require_one({given.volume || given.volume_name(), given.host_path.has_value(), given.empty_dir.has_value(),
                 given.secret.has_value(), given.config_map.has_value(), given.per_replica.has_value(),
                 given.upload.has_value()},
                "volume, hostPath, emptyDir, secret, configMap, perReplica and upload", faults);
  });
}

std::vector<const Container*> Template::all_containers() const {
  std::vector<const Container*> all;
  for (const auto* group : {&init_containers, &containers}) {
    for (const Container& container : *group) all.push_back(&container);
  }
  return all;
}

ContainerDns Template::dns_settings() const {
  for (const Container* container : all_containers()) {
    if (const ContainerDns& settings = container->docker.options().dns; !settings.empty()) return settings;
  }
  return {};
}

std::string Template::network_mode() const {
  for (const Container* container : all_containers()) {
    if (const std::string& mode = container->docker.options().network_mode; !mode.empty()) return mode;
  }
  return {};
}

Strings Template::volume_names() const {
  std::set<std::string> names;
  for (const TemplateVolume& volume : volumes) {
    if (const std::optional<std::string> name = volume.volume_name()) names.insert(*name);
  }
  for (const auto& [name, path] : shared_on_node) names.insert(name);
  return {names.begin(), names.end()};
}

Strings Template::upload_names() const {
  std::set<std::string> names;
  for (const TemplateVolume& volume : volumes) {
    if (volume.upload) names.insert(volume.upload->name);
  }
  return {names.begin(), names.end()};
}

const TemplateVolume* Template::find_volume(std::string_view name) const {
  const auto found = std::ranges::find(volumes, name, &TemplateVolume::name);
  return found == volumes.end() ? nullptr : &*found;
}

void Template::describe(Fields<Template>& fields) {
  fields.add("labels", &Template::labels, "Put on each replica and container. `app` defaults to the workload's name.")
      .check(check_user_labels);
  fields.add("initContainers", &Template::init_containers,
             "Run one after another, each until it exits 0, before the rest.");
  fields.add("containers", &Template::containers, "They share one network, and are restarted when they exit.")
      .required();
  fields.add("volumes", &Template::volumes, "What the containers can mount.");
  fields.add("imagePullSecrets", &Template::pull_secrets, "Secrets that hold registry logins.");
  fields
      .add("fsGroup", &Template::volume_group,
           "The containers are in this group, which may write to new volumes and read mounted values.")
      .range(0, highest_id);
  fields.add("sharedOnNode", &Template::shared_on_node,
             "What its replicas share with others on one node, such as a host path: a few words on each, under the "
             "name of a Volume that records the node.");
  fields.add("runAs", &Template::run_as, "Set by the server if a user with a uid wrote it. All containers run so.");
  fields.rule(check_containers);
  fields.rule(check_gpu_requests);
  fields.rule(check_volumes);
}

}  // namespace drover
