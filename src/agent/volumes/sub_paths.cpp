#include "agent/volumes/sub_paths.hpp"

namespace drover {
namespace {

VolumeSpec volume_spec_of(const AssignmentContext& context, const Mount& mount) {
  const TemplateVolume& volume = *context.replica_template().find_volume(mount.name);
  if (volume.per_replica)
    return {default_engine_name(context.assignment.ns,
                                fmt::format("{}-{}", volume.name, context.assignment.identity_slot))};
  const std::optional<std::string> name = volume.volume_name();
  const VolumeSpec* named = name ? lookup(context.bundle->volumes, *name) : nullptr;
  return named != nullptr ? *named : VolumeSpec{context.engine_name(volume.name)};
}

SubPath sub_path_of(const AssignmentContext& context, const Container& container, const Mount& mount) {
  const VolumeSpec volume = volume_spec_of(context, mount);
  return {context.assignment.uid, container.name, volume, mount.sub_path, context.lease_on(volume.engine_name)};
}

Failure sub_path_failure(const Mount& mount, const Error& error) {
  return while_doing(fmt::format("cannot mount the subPath {} of {}", quote(mount.sub_path), mount.name), error);
}

}  // namespace

bool is_sub_path_of_data(const AssignmentContext& context, const Mount& mount) {
  return !mount.sub_path.empty() && context.replica_template().find_volume(mount.name)->is_engine_volume();
}

Task<Result<MountSpec>> prepare_sub_path(const AssignmentContext& context, const Container& container,
                                         const Mount& mount) {
  Result<MountSpec> spec = co_await context.host.volumes.mount_sub_path(sub_path_of(context, container, mount));
  if (!spec) co_return sub_path_failure(mount, spec.error());
  spec->target = mount.path;
  spec->read_only = mount.read_only;
  co_return spec;
}

Task<Result<>> restore_sub_paths(const AssignmentContext& context, const Container& container, std::string id) {
  for (const Mount& mount : container.mounts) {
    if (!is_sub_path_of_data(context, mount)) continue;
    const Result<> restored =
        co_await context.host.volumes.restore_sub_path(id, sub_path_of(context, container, mount));
    if (!restored) co_return sub_path_failure(mount, restored.error());
  }
  co_return {};
}

}  // namespace drover
