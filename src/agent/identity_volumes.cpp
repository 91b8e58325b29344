#include "agent/identity_volumes.hpp"

#include <filesystem>
#include <set>

#include "model/selector.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

std::string clean_path(std::string_view path) {
  return (std::filesystem::path("/") / path / "").lexically_normal().parent_path();
}

Labels identity_marks(const AssignmentContext& context) {
  Labels marks = context.host.marks();
  marks[labels::ns] = context.assignment.ns;
  marks[labels::identity_slot] = context.assignment.identity_slot;
  return marks;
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
Labels marks_for(const AssignmentContext& context, const Container& container, const std::string& path,
                 const std::vector<VolumeFacts>& present) {
  const std::vector<const Container*> all = context.recipe().all_containers();
  const auto name_for = [&](const Container* user) {
    return identity_volume_name(context.assignment.identity_slot, user->name + ":" + path);
  };
  Labels marks = identity_marks(context);
  marks[labels::path] = path;
  marks[labels::position] =
      std::to_string(std::ranges::find(all, &container) - all.begin() - std::ssize(context.recipe().init_containers));

  std::string chosen = name_for(&container);
  for (const VolumeFacts& volume : present) {
    const std::string* name = lookup(volume.labels, labels::volume);
    if (name == nullptr) continue;
    if (*name == name_for(&container)) return volume.labels;
    if (has_labels(volume.labels, marks) && std::ranges::count(all, *name, name_for) == 0) chosen = *name;
  }
  marks[labels::volume] = chosen;
  return marks;
}

}  // namespace

Labels identity_volume_marks(const AssignmentContext& context, const std::string& name, const std::string& path) {
  Labels marks = identity_marks(context);
  marks[labels::volume] = name;
  marks[labels::path] = path;
  return marks;
}

Task<Result<json::array>> prepare_identity_volumes(const AssignmentContext& context, const Container& container,
                                                   Strings image_paths) {
  std::vector<json::object> wanted;
  for (const DockerMount& mount : container.docker.options().mounts) {
    if (mount.is_anonymous_volume())
      wanted.push_back(mount.given.empty() ? string_map({{"Type", "volume"}, {"Target", mount.target}}) : mount.given);
  }
  for (const auto& passed : Peek(container.docker.fields())["Volumes"].members())
    image_paths.emplace_back(passed.key());
  for (const std::string& path : image_paths) wanted.push_back(string_map({{"Type", "volume"}, {"Target", path}}));
  json::array mounts;
  if (wanted.empty()) co_return mounts;

  std::set<std::string> covered = covered_paths(container);
  CO_TRY_LET(present, co_await context.host.engine.list_volumes(identity_marks(context)));
  for (json::object& mount : wanted) {
    const std::string path = clean_path(Peek(mount)["Target"].text());
    if (!covered.insert(path).second) continue;
    const Labels marks = marks_for(context, container, path, present);
    const Peek driver = Peek(mount)["VolumeOptions"]["DriverConfig"];
    VolumeSpec spec{default_engine_name(context.assignment.ns, marks.at(labels::volume)), driver["Name"].text(),
                    driver["Options"].texts()};
    CO_TRY(co_await context.host.engine.create_volume(spec, marks));
    mount["Source"] = spec.engine_name;
    mount["Target"] = path;
    mounts.push_back(std::move(mount));
  }
  co_return mounts;
}

Task<Result<NameMap<std::string>>> find_identity_volumes(const AssignmentContext& context) {
  CO_TRY_LET(volumes, co_await context.host.engine.list_volumes(identity_marks(context)));
  NameMap<std::string> paths;
  for (VolumeFacts& volume : volumes) paths[volume.labels[labels::volume]] = volume.labels[labels::path];
  co_return paths;
}

}  // namespace drover
