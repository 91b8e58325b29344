#include "agent/mounts.hpp"

#include <filesystem>
#include <set>

#include "agent/create_body.hpp"
#include "agent/labels.hpp"
#include "agent/tar.hpp"

namespace drover {
namespace {

constexpr std::string_view delivery_folder = "/files";

json::object mount_of(std::string_view type, std::string_view source, std::string_view target, bool read_only) {
  return {{"Type", type}, {"Source", source}, {"Target", target}, {"ReadOnly", read_only}};
}

std::string clean_path(std::string_view path) {
  return (std::filesystem::path("/") / path / "").lexically_normal().parent_path();
}

Labels seat_marks(const Errand& errand) {
  Labels marks = errand.host.marks();
  marks[labels::ns] = errand.assignment.ns;
  marks[labels::seat] = errand.assignment.seat;
  return marks;
}

Result<std::vector<ArchivedFile>> files_of(const wire::Bundle& bundle, const TemplateVolume& volume) {
  const Files& wanted = *volume.files();
  const std::string source = fmt::format("the {} {}", volume.secret ? "Secret" : "ConfigMap", quote(wanted.name));
  const NameMap<Bytes>* values = lookup(volume.secret ? bundle.secrets : bundle.config_maps, wanted.name);
  std::vector<ArchivedFile> files;
  if (values == nullptr && !wanted.optional) return fail(Code::not_found, "{} does not exist", source);
  if (values == nullptr) return files;
  for (const KeyToPath& item : wanted.items) {
    const Bytes* value = lookup(*values, item.key);
    if (value == nullptr && !wanted.optional) return fail(Code::not_found, "{} has no key {}", source, quote(item.key));
    if (value != nullptr) files.push_back({item.path, item.mode.value_or(wanted.default_mode), value->raw});
  }
  if (!wanted.items.empty()) return files;
  for (const auto& [key, value] : *values) files.push_back({key, wanted.default_mode, value.raw});
  return files;
}

/// Through the engine, so that it works wherever the engine keeps its volumes and whoever the agent runs as.
Task<Result<>> deliver_files(const Errand& errand, const std::string& volume, std::string tar) {
  Engine& engine = errand.host.engine;
  const std::string name = errand.engine_name(files_part);
  CO_TRY_LET(image, co_await errand.host.images.obtain_pause());
  CO_TRY_LET(left_over, co_await engine.inspect(name));
  if (left_over && left_over->uid == errand.assignment.uid) CO_TRY(co_await engine.remove(left_over->id));
  CO_TRY_LET(courier, co_await engine.create(
                          name, courier_body(errand, image,
                                             json::array(1, mount_of("volume", volume, delivery_folder, false)))));
  const Result<> delivered = co_await engine.put_files(courier, std::string(delivery_folder), std::move(tar));
  CO_TRY(co_await engine.remove(courier));
  co_return delivered;
}

/// Nothing, for an optional file that is not there.
Task<Result<std::optional<json::object>>> prepare_files(const Errand& errand, const Mount& mount,
                                                        const TemplateVolume& volume) {
  const std::string name = errand.engine_name(volume.name);
  CO_TRY_LET(files, files_of(*errand.bundle, volume));
  CO_TRY_LET(folder, co_await errand.host.engine.create_volume({name}, errand.marks()));
  CO_TRY(co_await deliver_files(errand, name, make_tar(files)));
  if (!mount.sub_path.empty()) {
    const auto is_at_sub_path = [&](const ArchivedFile& file) {
      return (file.path + "/").starts_with(mount.sub_path + "/");
    };
    if (volume.files()->optional && std::ranges::none_of(files, is_at_sub_path)) co_return std::nullopt;
    co_return mount_of("bind", qualified(folder, mount.sub_path), mount.path, true);
  }
  json::object whole = mount_of("volume", name, mount.path, true);
  object_at(whole, "VolumeOptions")["NoCopy"] = true;
  co_return whole;
}

Task<Result<std::optional<json::object>>> prepare_mount(const Errand& errand, const Mount& mount) {
  const TemplateVolume& volume = *errand.recipe().find_volume(mount.name);
  if (volume.files() != nullptr) co_return co_await prepare_files(errand, mount, volume);
  if (volume.host_path) {
    const std::string& path = volume.host_path->path;
    co_return mount_of("bind", mount.sub_path.empty() ? path : qualified(path, mount.sub_path), mount.path,
                       mount.read_only);
  }
  VolumeSpec spec{errand.engine_name(volume.name)};
  Labels marks = errand.marks();
  if (const auto name = volume.volume_name()) {
    const VolumeSpec* given = lookup(errand.bundle->volumes, *name);
    if (given == nullptr) co_return fail(Code::not_found, "the Volume {} does not exist", quote(*name));
    spec = *given;
    marks.erase(labels::uid);
  } else if (volume.empty_dir && volume.empty_dir->medium == Medium::memory) {
    spec.options = {{"type", "tmpfs"}, {"device", "tmpfs"}};
  }
  CO_TRY(co_await errand.host.engine.create_volume(spec, marks));
  co_return mount_of("volume", spec.engine_name, mount.path, mount.read_only);
}

std::set<std::string> covered_paths(const Container& container) {
  std::set<std::string> paths;
  const Peek passed = container.docker.host_config();
  for (const Mount& mount : container.mounts) paths.insert(clean_path(mount.path));
  for (const Peek mount : passed["Mounts"].items()) paths.insert(clean_path(mount["Target"].text()));
  for (const auto& tmpfs : passed["Tmpfs"].members()) paths.insert(clean_path(tmpfs.key()));
  for (const Peek bind : passed["Binds"].items()) {
    const std::string text = bind.text();
    const std::vector<std::string_view> parts = split(text, ':');
    paths.insert(clean_path(parts[parts.size() > 1 ? 1 : 0]));
  }
  return paths;
}

}  // namespace

Task<Result<json::array>> prepare_mounts(const Errand& errand, const Container& container, Strings image_paths) {
  json::array mounts;
  for (const Mount& mount : container.mounts) {
    CO_TRY_LET(prepared, co_await prepare_mount(errand, mount));
    if (prepared) mounts.push_back(std::move(*prepared));
  }
  for (const auto& passed : Peek(container.docker.fields)["Volumes"].members()) image_paths.emplace_back(passed.key());
  std::set<std::string> covered = covered_paths(container);
  for (const std::string& declared : image_paths) {
    const std::string path = clean_path(declared);
    if (!covered.insert(path).second) continue;
    Labels marks = seat_marks(errand);
    marks[labels::path] = path;
    marks[labels::volume] = seat_volume_name(errand.assignment.seat, container.name + ":" + path);
    const VolumeSpec spec{default_engine_name(errand.assignment.ns, marks[labels::volume])};
    CO_TRY(co_await errand.host.engine.create_volume(spec, marks));
    mounts.push_back(mount_of("volume", spec.engine_name, path, false));
  }
  co_return mounts;
}

Task<Result<NameMap<std::string>>> find_image_volumes(const Errand& errand) {
  CO_TRY_LET(volumes, co_await errand.host.engine.list_volumes(seat_marks(errand)));
  NameMap<std::string> paths;
  for (VolumeFacts& volume : volumes) paths[volume.labels[labels::volume]] = volume.labels[labels::path];
  co_return paths;
}

}  // namespace drover
