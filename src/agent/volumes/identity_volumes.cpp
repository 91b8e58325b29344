#include "agent/volumes/identity_volumes.hpp"

#include <filesystem>
#include <set>

#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

std::string clean_path(std::string_view path) {
  return (std::filesystem::path("/") / path / "").lexically_normal().parent_path();
}

Labels identity_labels(const AssignmentContext& context) {
  Labels labels = context.host.node_labels();
  labels[labels::ns] = context.assignment.ns;
  labels[labels::identity_slot] = context.assignment.identity_slot;
  return labels;
}

std::set<std::string> covered_paths(const Container& container) {
  std::set<std::string> paths;
  for (const Mount& mount : container.mounts) paths.insert(clean_path(mount.path));
  for (const DockerMount& mount : container.docker.options().mounts) {
    if (!mount.is_anonymous_volume()) paths.insert(clean_path(mount.target));
  }
  return paths;
}

/// A volume is named for its container and its path. A container that has been renamed takes the one that was made for
/// its position in the template.
Labels labels_for(const AssignmentContext& context, const Container& container, const std::string& path,
                  const std::vector<VolumeFacts>& present) {
  const std::vector<const Container*> all = context.replica_template().all_containers();
  const auto name_for = [&](const Container* user) {
    return identity_volume_name(context.assignment.identity_slot, user->name + ":" + path);
  };
  Labels labels = identity_labels(context);
  labels[labels::path] = path;
  labels[labels::position] = std::to_string(std::ranges::find(all, &container) - all.begin() -
                                            std::ssize(context.replica_template().init_containers));

  std::string chosen = name_for(&container);
  for (const VolumeFacts& volume : present) {
    const std::string* name = lookup(volume.labels, labels::volume);
    if (name == nullptr) continue;
    if (*name == name_for(&container)) return volume.labels;
    if (has_labels(volume.labels, labels) && std::ranges::count(all, *name, name_for) == 0) chosen = *name;
  }
  labels[labels::volume] = chosen;
  return labels;
}

}  // namespace

Labels identity_volume_labels(const AssignmentContext& context, const std::string& name, const std::string& path) {
  Labels labels = identity_labels(context);
  labels[labels::volume] = name;
  labels[labels::path] = path;
  return labels;
}

Task<Result<std::vector<MountSpec>>> prepare_identity_volumes(const AssignmentContext& context,
                                                              const Container& container, Strings image_paths) {
  const DockerOptions& docker = container.docker.options();
  std::vector<DockerMount> wanted;
  std::ranges::copy_if(docker.mounts, std::back_inserter(wanted), &DockerMount::is_anonymous_volume);
  // Of two for one path, an entry of `Mounts` wins over one of `Binds`, since only it can have options.
  std::ranges::stable_partition(wanted, [](const DockerMount& mount) { return !mount.given.empty(); });
  image_paths.insert(image_paths.end(), docker.declared_volumes.begin(), docker.declared_volumes.end());
  for (std::string& path : image_paths)
    wanted.push_back({.type = DockerMount::Type::volume, .target = std::move(path)});
  std::vector<MountSpec> mounts;
  if (wanted.empty()) co_return mounts;

  std::set<std::string> covered = covered_paths(container);
  CO_TRY_LET(present, co_await context.host.volumes.list_volumes(identity_labels(context)));
  for (const DockerMount& mount : wanted) {
    const std::string path = clean_path(mount.target);
    if (!covered.insert(path).second) continue;
    const Labels labels = labels_for(context, container, path, present);
    const VolumeSpec spec{default_engine_name(context.assignment.ns, labels.at(labels::volume)), mount.volume_driver,
                          mount.volume_options};
    CO_TRY(co_await context.host.volumes.create_volume(spec, labels));
    mounts.push_back({.source = spec.engine_name, .target = path, .read_only = mount.read_only, .docker = mount.given});
  }
  co_return mounts;
}

Task<Result<NameMap<std::string>>> find_identity_volumes(const AssignmentContext& context) {
  CO_TRY_LET(volumes, co_await context.host.volumes.list_volumes(identity_labels(context)));
  NameMap<std::string> paths;
  for (VolumeFacts& volume : volumes) paths[volume.labels[labels::volume]] = volume.labels[labels::path];
  co_return paths;
}

}  // namespace drover
