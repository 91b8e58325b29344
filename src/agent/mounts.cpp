#include "agent/mounts.hpp"

#include "agent/create_body.hpp"
#include "agent/identity_volumes.hpp"
#include "agent/sub_paths.hpp"
#include "agent/tar.hpp"

namespace drover {
namespace {

constexpr std::string_view delivery_folder = "/files";

json::object mount_of(std::string_view type, std::string_view source, std::string_view target, bool read_only) {
  return {{"Type", type}, {"Source", source}, {"Target", target}, {"ReadOnly", read_only}};
}

/// Without what the image has at that path, which the engine would copy in.
json::object bare_volume(std::string_view name, std::string_view target, bool read_only) {
  json::object mount = mount_of("volume", name, target, read_only);
  object_at(mount, "VolumeOptions")["NoCopy"] = true;
  return mount;
}

Result<std::vector<ArchivedFile>> files_of(const wire::Bundle& bundle, const TemplateVolume& volume) {
  const Files& wanted = *volume.files();
  const std::string source = fmt::format("the {} {}", volume.secret ? "Secret" : "ConfigMap", quote(wanted.name));
  const NameMap<Bytes>* values = lookup(volume.secret ? bundle.secrets : bundle.config_maps, wanted.name);
  std::vector<ArchivedFile> files;
  if (values == nullptr && !wanted.optional) return fail(Code::not_found, "{} does not exist", source);
  if (values == nullptr) return files;
  for (const FilePlace& folder : wanted.folders)
    files.push_back(
        {folder.path.empty() ? "" : folder.path + "/", folder.mode.value_or(0755), {}, folder.user, folder.group});
  for (const KeyToPath& item : wanted.items) {
    const Bytes* value = lookup(*values, item.key);
    if (value == nullptr && !wanted.optional) return fail(Code::not_found, "{} has no key {}", source, quote(item.key));
    if (value != nullptr)
      files.push_back({item.path, item.mode.value_or(wanted.default_mode), value->raw, item.user, item.group});
  }
  if (!wanted.items.empty()) return files;
  for (const auto& [key, value] : *values) files.push_back({key, wanted.default_mode, value.raw});
  return files;
}

/// Through the engine, so that it works wherever the engine keeps its volumes and whoever the agent runs as.
Task<Result<>> deliver_files(const AssignmentContext& context, const std::string& volume,
                             std::vector<ArchivedFile> files) {
  // Unpacked from above the volume, so that its own folder can be among the files.
  for (ArchivedFile& file : files) file.path = qualified(delivery_folder.substr(1), file.path);
  Engine& engine = context.host.engine;
  CO_TRY_LET(copy_helper, co_await create_copy_helper(context, volume, delivery_folder));
  const Result<> delivered = co_await engine.put_files(copy_helper, "/", make_tar(files));
  CO_TRY(co_await engine.remove(copy_helper));
  co_return delivered;
}

/// Nothing, for an optional file that is not there.
Task<Result<std::optional<json::object>>> prepare_files(const AssignmentContext& context, const Mount& mount,
                                                        const TemplateVolume& volume) {
  const std::string name = context.engine_name(volume.name);
  CO_TRY_LET(files, files_of(*context.bundle, volume));
  if (const std::optional<std::int64_t> group = context.recipe().volume_group) {
    for (ArchivedFile& file : files) std::tie(file.group, file.mode) = std::pair(*group, file.mode | 0440);
  }
  CO_TRY_LET(folder, co_await context.host.engine.create_volume({name}, context.marks()));
  CO_TRY(co_await deliver_files(context, name, files));
  if (!mount.sub_path.empty()) {
    const auto is_at_sub_path = [&](const ArchivedFile& file) {
      return (file.path + "/").starts_with(mount.sub_path + "/");
    };
    if (volume.files()->optional && std::ranges::none_of(files, is_at_sub_path)) co_return std::nullopt;
    co_return mount_of("bind", qualified(folder, mount.sub_path), mount.path, true);
  }
  co_return bare_volume(name, mount.path, true);
}

Task<Result<json::object>> prepare_scratch(const AssignmentContext& context, const TemplateVolume& volume,
                                           const Mount& mount) {
  VolumeSpec spec{context.engine_name(volume.name)};
  if (volume.is_in_memory()) spec.options = {{"type", "tmpfs"}, {"device", "tmpfs"}};
  CO_TRY(co_await context.host.engine.create_volume(spec, context.marks()));
  // Any user may write there, as in memory.
  if (!volume.is_in_memory()) CO_TRY(co_await deliver_files(context, spec.engine_name, {{"", 0777}}));
  co_return bare_volume(spec.engine_name, mount.path, mount.read_only);
}

/// One that is there already keeps its owner and its mode, which a database may insist on.
Task<Result<json::object>> prepare_data(const AssignmentContext& context, const VolumeSpec& spec, Labels marks,
                                        const Mount& mount) {
  const std::optional<std::int64_t> group = context.recipe().volume_group;
  bool is_for_group = group && spec.driver.empty() && spec.options.empty();
  if (is_for_group) {
    CO_TRY_LET(present, co_await context.host.engine.list_volumes({}));
    is_for_group = std::ranges::count(present, spec.engine_name, &VolumeFacts::name) == 0;
  }
  CO_TRY(co_await context.host.engine.create_volume(spec, std::move(marks)));
  if (is_for_group) CO_TRY(co_await deliver_files(context, spec.engine_name, {{"", 02775, {}, 0, *group}}));
  // The engine would give it the owner of the image's folder.
  co_return group || mount.no_copy ? bare_volume(spec.engine_name, mount.path, mount.read_only)
                                   : mount_of("volume", spec.engine_name, mount.path, mount.read_only);
}

Task<Result<std::optional<json::object>>> prepare_mount(const AssignmentContext& context, const Mount& mount) {
  const TemplateVolume& volume = *context.recipe().find_volume(mount.name);
  if (volume.files() != nullptr) co_return co_await prepare_files(context, mount, volume);
  if (volume.host_path) {
    const std::string& path = volume.host_path->path;
    co_return mount_of("bind", mount.sub_path.empty() ? path : qualified(path, mount.sub_path), mount.path,
                       mount.read_only);
  }
  if (volume.per_replica) {
    const std::string own = fmt::format("{}-{}", volume.name, context.assignment.identity_slot);
    co_return co_await prepare_data(context, {default_engine_name(context.assignment.ns, own)},
                                    identity_volume_marks(context, own, mount.path), mount);
  }
  const std::optional<std::string> name = volume.volume_name();
  if (!name) co_return co_await prepare_scratch(context, volume, mount);
  const VolumeSpec* spec = lookup(context.bundle->volumes, *name);
  if (spec == nullptr) co_return fail(Code::not_found, "the Volume {} does not exist", quote(*name));
  co_return co_await prepare_data(context, *spec, context.host.marks(), mount);
}

}  // namespace

Task<Result<std::string>> create_copy_helper(const AssignmentContext& context, std::string volume,
                                             std::string_view folder) {
  Engine& engine = context.host.engine;
  const std::string name = context.engine_name(files_part);
  CO_TRY_LET(image, co_await context.host.images.obtain_pause());
  CO_TRY_LET(left_over, co_await engine.inspect(name));
  if (left_over && left_over->uid == context.assignment.uid) CO_TRY(co_await engine.remove(left_over->id));
  co_return co_await engine.create(
      name, copy_helper_body(context, image, json::array(1, mount_of("volume", volume, folder, false))));
}

Task<Result<>> check_kept_volumes(const AssignmentContext& context) {
  const Host& host = context.host;
  for (const auto& [name, spec] : context.bundle->volumes) {
    if (host.importing.contains(spec.engine_name))
      co_return fail(Code::failed, "the volume {} is being imported", quote(name));
  }
  if (context.assignment.kept_volumes.empty()) co_return {};
  CO_TRY_LET(present, co_await host.engine.list_volumes({}));
  for (const std::string& name : context.assignment.kept_volumes) {
    if (std::ranges::count(present, name, &VolumeFacts::name) > 0 && !host.importing.contains(name)) continue;
    co_return fail(Code::not_found,
                   "the Docker volume {} is no longer on {}; put it back with drover volume import, or start without "
                   "it by drover volume rebind --empty",
                   quote(name), host.settings.node);
  }
  co_return {};
}

Task<Result<json::array>> prepare_mounts(const AssignmentContext& context, const Container& container,
                                         Strings image_paths) {
  CO_TRY_LET(mounts, co_await prepare_identity_volumes(context, container, std::move(image_paths)));
  for (const Mount& mount : container.mounts) {
    CO_TRY_LET(prepared, co_await prepare_mount(context, mount));
    if (is_sub_path_of_data(context, mount)) {
      CO_TRY_LET(part, co_await prepare_sub_path(context, container, mount));
      prepared = std::move(part);
    }
    if (prepared) mounts.push_back(std::move(*prepared));
  }
  co_return std::move(mounts);
}

Task<Result<json::array>> prepare_holder_mounts(const AssignmentContext& context) {
  json::array mounts;
  for (const TemplateVolume& volume : context.recipe().volumes) {
    if (!volume.is_in_memory()) continue;
    CO_TRY_LET(mount, co_await prepare_scratch(context, volume, {.path = "/held/" + volume.name}));
    mounts.push_back(std::move(mount));
  }
  co_return mounts;
}

}  // namespace drover
