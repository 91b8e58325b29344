#include "formats/binds/bind_volumes.hpp"

#include <filesystem>

#include "base/encoding.hpp"
#include "formats/mounter.hpp"
#include "model/volume.hpp"

namespace drover {
namespace {

constexpr const char* path_annotation = "drover.dev/bind";
constexpr const char* project_annotation = "drover.dev/bind-project";
constexpr const char* file_annotation = "drover.dev/bind-is-file";

/// The bind's source as it would be written on any machine.
std::string portable_path(ReaderEnvironment& environment, const ProjectBinds& project, const Bind& bind) {
  if (bind.is_the_projects) return std::filesystem::path(bind.source).lexically_relative(project.folder);
  const std::string home = environment.resolve("/", "~");
  return home != "/" && is_within(bind.source, home) ? "~/" + path_below(bind.source, home) : bind.source;
}

}  // namespace

std::string bind_volume_name(Conversion& conversion, const ProjectBinds& project, const Bind& bind) {
  const std::string path = portable_path(conversion.environment, project, bind);
  const std::string owner = bind.is_the_projects ? project.project : "host";
  // The hash keeps it apart from a named volume of the project, and from paths that are tidied to the same name.
  return fmt::format("{}-{}", tidy_name(fmt::format("{}-{}", owner, tidy_name(path)), 46),
                     short_hash(qualified(owner, path), 6));
}

BindVolumes::BindVolumes(Conversion& conversion, const ProjectBinds& project)
    : conversion_(conversion), project_(project) {
  std::set<std::string> namespaces;
  for (const Bind& bind : project.binds) namespaces.insert(namespace_of(conversion, *bind.owner));
  for (const std::string& ns : namespaces) {
    for (const Peek volume : conversion.environment.objects(Volume::info(), ns)) {
      const Peek given = volume["metadata"]["annotations"];
      const bool is_of_a_project = given[project_annotation].exists();
      if (!given[path_annotation].exists() || (is_of_a_project && given[project_annotation].text() != project.project))
        continue;
      json::object annotations;
      for (const char* key : {path_annotation, project_annotation, file_annotation}) {
        if (given[key].exists()) annotations[key] = given[key].text();
      }
      const std::string stack = volume["metadata"]["labels"][stack_label].text();
      volumes_.push_back({ns, volume["metadata"]["name"].text(),
                          conversion.environment.resolve(project.folder, given[path_annotation].text()),
                          given[file_annotation].exists(), std::move(annotations),
                          !is_of_a_project && !stack.empty() && stack != tidy_name(project.project)});
    }
  }
}

bool BindVolumes::overlaps(const std::string& ns, const std::string& path) const {
  return std::ranges::any_of(volumes_, [&](const Known& volume) {
    return volume.ns == ns && (is_within(path, volume.path) || is_within(volume.path, path));
  });
}

BindVolumes::Known& BindVolumes::add(const Bind& root) {
  const bool is_file = conversion_.environment.look_at(root.source).sort == FileInfo::Sort::file;
  json::object annotations{{path_annotation, portable_path(conversion_.environment, project_, root)}};
  if (root.is_the_projects) annotations[project_annotation] = project_.project;
  if (is_file) annotations[file_annotation] = "true";
  volumes_.push_back({namespace_of(conversion_, *root.owner), bind_volume_name(conversion_, project_, root),
                      root.source, is_file, std::move(annotations)});
  return volumes_.back();
}

void BindVolumes::mount_part(const Bind& bind, Known& volume, const std::string& sub_path, const std::string& target) {
  if (volume.seed == nullptr) {
    const std::string given_ns = Peek(bind.owner->body)["metadata"]["namespace"].text();
    if (volume.is_borrowed) {
      conversion_.amend(Volume::info(), volume.name, given_ns, bind.origin);
    } else {
      Document& document = conversion_.emit(Volume::info(), volume.name, given_ns, bind.origin);
      slot_at(document.body, "metadata.annotations") = volume.annotations;
    }
    volume.seed =
        &conversion_.seeds.emplace_back(Seed{bind.origin.place(), volume.ns, volume.name, volume.path, volume.is_file});
    conversion_.diagnostics.notes.push_back(fmt::format("{}: note: {} is kept in the Volume {}", bind.origin.place(),
                                                        conversion_.environment.shown(volume.path), volume.name));
  }
  const std::string inner = volume.is_file ? last_part_of(volume.path) : sub_path;
  volume.seed->is_writable |= !bind.is_read_only;
  volume.seed->mounts.push_back({bind.owner, bind.container, inner});

  // A bind hides what the image has at its target.
  json::object how{{"mountPath", target}, {"noCopy", true}};
  if (!inner.empty()) how["subPath"] = inner;
  if (bind.is_read_only) how["readOnly"] = true;
  json::object source;
  slot_at(source, "volume.name") = volume.name;
  Mounter(*bind.owner).mount(container_of(bind), volume.name, std::move(source), std::move(how));
}

void BindVolumes::mount(const Bind& bind, const Bind& root) {
  const std::string ns = namespace_of(conversion_, *bind.owner);
  Known* innermost = nullptr;
  for (Known& volume : volumes_) {
    if (volume.ns == ns && is_within(bind.source, volume.path) &&
        (innermost == nullptr || volume.path.size() > innermost->path.size()))
      innermost = &volume;
  }
  Known& holder = innermost == nullptr ? add(root) : *innermost;
  mount_part(bind, holder, path_below(bind.source, holder.path), bind.target);
  // A part that had a Volume before this folder was bound keeps its data there.
  for (Known& volume : volumes_) {
    if (volume.ns == ns && volume.path != bind.source && is_within(volume.path, bind.source))
      mount_part(bind, volume, "", qualified(bind.target, path_below(volume.path, bind.source)));
  }
}

}  // namespace drover
