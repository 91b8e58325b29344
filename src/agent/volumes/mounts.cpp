#include "agent/volumes/mounts.hpp"

#include "agent/volumes/identity_volumes.hpp"
#include "agent/volumes/sub_paths.hpp"

namespace drover {
namespace {

/// A mount that leaves out what the image has at that path, which the runtime would otherwise copy in.
MountSpec bare_volume(std::string name, std::string target, bool read_only) {
  return {.source = std::move(name), .target = std::move(target), .read_only = read_only, .no_copy = true};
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

Task<Result<>> deliver_files(const AssignmentContext& context, const std::string& volume,
                             std::vector<ArchivedFile> files) {
  CO_TRY_LET(opened, co_await context.host.volumes.open_volume(context.lease_on(volume)));
  const Result<> delivered = co_await opened->write_files(std::move(files));
  CO_TRY(co_await opened->close());
  co_return delivered;
}

/// Nothing, for an optional file that is not there.
Task<Result<std::optional<MountSpec>>> prepare_files(const AssignmentContext& context, const Mount& mount,
                                                     const TemplateVolume& volume) {
  const std::string name = context.engine_name(volume.name);
  CO_TRY_LET(files, files_of(*context.bundle, volume));
  if (const std::optional<std::int64_t> group = context.replica_template().volume_group) {
    for (ArchivedFile& file : files) std::tie(file.group, file.mode) = std::pair(*group, file.mode | 0440);
  }
  if (const std::optional<RunAs>& run_as = context.replica_template().run_as) {
    for (ArchivedFile& file : files) std::tie(file.user, file.group) = std::pair(run_as->uid, run_as->gid);
  }
  CO_TRY_LET(folder, co_await context.host.volumes.create_volume({name}, context.replica_labels()));
  CO_TRY(co_await deliver_files(context, name, files));
  if (!mount.sub_path.empty()) {
    const auto is_at_sub_path = [&](const ArchivedFile& file) {
      return (file.path + "/").starts_with(mount.sub_path + "/");
    };
    if (volume.files()->optional && std::ranges::none_of(files, is_at_sub_path)) co_return std::nullopt;
    co_return MountSpec{MountSpec::Type::bind, qualified(folder, mount.sub_path), mount.path, true};
  }
  co_return bare_volume(name, mount.path, true);
}

Task<Result<MountSpec>> prepare_scratch(const AssignmentContext& context, const TemplateVolume& volume,
                                        const Mount& mount) {
  VolumeSpec spec{context.engine_name(volume.name)};
  if (volume.is_in_memory()) spec.options = {{"type", "tmpfs"}, {"device", "tmpfs"}};
  CO_TRY(co_await context.host.volumes.create_volume(spec, context.replica_labels()));
  // Any user may write there, as in memory. An Upload gets its owner when it is unpacked.
  if (!volume.is_in_memory() && !volume.upload) CO_TRY(co_await deliver_files(context, spec.engine_name, {{"", 0777}}));
  co_return bare_volume(spec.engine_name, mount.path, mount.read_only);
}

/// A volume that exists already keeps its owner and its mode, which a database may insist on.
Task<Result<MountSpec>> prepare_data(const AssignmentContext& context, const VolumeSpec& spec, Labels labels,
                                     const Mount& mount) {
  const std::optional<RunAs> run_as = context.replica_template().run_as;
  const std::optional<std::int64_t> group = run_as ? run_as->gid : context.replica_template().volume_group;
  const std::int64_t owner = run_as ? run_as->uid : 0;
  bool is_for_group = group && spec.driver.empty() && spec.options.empty();
  if (is_for_group) {
    CO_TRY_LET(present, co_await context.host.volumes.list_volumes({}));
    is_for_group = std::ranges::count(present, spec.engine_name, &VolumeFacts::name) == 0;
  }
  CO_TRY(co_await context.host.volumes.create_volume(spec, std::move(labels)));
  if (is_for_group) CO_TRY(co_await deliver_files(context, spec.engine_name, {{"", 02775, {}, owner, *group}}));
  // A copy from the image would give the volume the owner of the image's folder.
  co_return MountSpec{.source = spec.engine_name,
                      .target = mount.path,
                      .read_only = mount.read_only,
                      .no_copy = group || mount.no_copy};
}

Task<Result<std::optional<MountSpec>>> prepare_mount(const AssignmentContext& context, const Mount& mount) {
  const TemplateVolume& volume = *context.replica_template().find_volume(mount.name);
  if (volume.files() != nullptr) co_return co_await prepare_files(context, mount, volume);
  if (volume.host_path) {
    const std::string& path = volume.host_path->path;
    co_return MountSpec{MountSpec::Type::bind, mount.sub_path.empty() ? path : qualified(path, mount.sub_path),
                        mount.path, mount.read_only};
  }
  if (volume.per_replica) {
    const std::string own = fmt::format("{}-{}", volume.name, context.assignment.identity_slot);
    co_return co_await prepare_data(context, {default_engine_name(context.assignment.ns, own)},
                                    identity_volume_labels(context, own, mount.path), mount);
  }
  const std::optional<std::string> name = volume.volume_name();
  if (!name) co_return co_await prepare_scratch(context, volume, mount);
  const VolumeSpec* spec = lookup(context.bundle->volumes, *name);
  if (spec == nullptr) co_return fail(Code::not_found, "the Volume {} does not exist", quote(*name));
  co_return co_await prepare_data(context, *spec, context.host.node_labels(), mount);
}

}  // namespace

Task<Result<>> check_kept_volumes(const AssignmentContext& context) {
  const Host& host = context.host;
  for (const auto& [name, spec] : context.bundle->volumes) {
    if (host.importing.contains(spec.engine_name))
      co_return fail(Code::failed, "the volume {} is being imported", quote(name));
  }
  if (context.assignment.kept_volumes.empty()) co_return {};
  CO_TRY_LET(present, co_await host.volumes.list_volumes({}));
  for (const std::string& name : context.assignment.kept_volumes) {
    if (std::ranges::count(present, name, &VolumeFacts::name) > 0 && !host.importing.contains(name)) continue;
    co_return fail(Code::not_found,
                   "the Docker volume {} is no longer on {}; put it back with drover volume import, or start without "
                   "it by drover volume rebind --empty",
                   quote(name), host.settings.node);
  }
  co_return {};
}

Task<Result<std::vector<MountSpec>>> prepare_mounts(const AssignmentContext& context, const Container& container,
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

Task<Result<std::vector<MountSpec>>> prepare_sandbox_mounts(const AssignmentContext& context) {
  std::vector<MountSpec> mounts;
  for (const TemplateVolume& volume : context.replica_template().volumes) {
    if (!volume.is_in_memory()) continue;
    CO_TRY_LET(mount, co_await prepare_scratch(context, volume, {.path = "/held/" + volume.name}));
    mounts.push_back(std::move(mount));
  }
  co_return mounts;
}

}  // namespace drover
