#include "agent/sub_paths.hpp"

#include "agent/mounts.hpp"

namespace drover {
namespace {

VolumeSpec engine_volume_of(const AssignmentContext& context, const Mount& mount) {
  const TemplateVolume& volume = *context.recipe().find_volume(mount.name);
  if (volume.per_replica)
    return {default_engine_name(context.assignment.ns,
                                fmt::format("{}-{}", volume.name, context.assignment.identity_slot))};
  const std::optional<std::string> name = volume.volume_name();
  const VolumeSpec* named = name ? lookup(context.bundle->volumes, *name) : nullptr;
  return named != nullptr ? *named : VolumeSpec{context.engine_name(volume.name)};
}

/// Runs `work` with a helper container that has all of the volume.
template <class T>
Task<Result<T>> with_helper(const AssignmentContext& context, const Container& container, const Mount& mount,
                            std::function<Task<Result<T>>(SubPath)> work) {
  Engine& engine = context.host.engine;
  const VolumeSpec volume = engine_volume_of(context, mount);
  CO_TRY_LET(helper, co_await create_copy_helper(context, volume.engine_name, SubPath::whole_volume));
  // The engine mounts a volume that has options, such as one on NFS, only while a container runs on it.
  if (!volume.options.empty()) CO_TRY(co_await engine.start(helper));
  Result<T> outcome =
      co_await work({context.assignment.uid, container.name, volume.engine_name, mount.sub_path, helper});
  CO_TRY(co_await engine.remove(helper));
  if (outcome) co_return outcome;
  co_return while_doing(fmt::format("cannot mount the subPath {} of {}", quote(mount.sub_path), mount.name),
                        outcome.error());
}

}  // namespace

bool is_sub_path_of_data(const AssignmentContext& context, const Mount& mount) {
  return !mount.sub_path.empty() && context.recipe().find_volume(mount.name)->is_engine_volume();
}

Task<Result<json::object>> prepare_sub_path(const AssignmentContext& context, const Container& container,
                                            const Mount& mount) {
  const auto mount_part = [&context](SubPath part) { return context.host.engine.mount_sub_path(std::move(part)); };
  CO_TRY_LET(entry, co_await with_helper<json::object>(context, container, mount, mount_part));
  entry["Target"] = mount.path;
  entry["ReadOnly"] = mount.read_only;
  co_return std::move(entry);
}

Task<Result<>> restore_sub_paths(const AssignmentContext& context, const Container& container, std::string id) {
  const auto restore = [&](SubPath part) { return context.host.engine.restore_sub_path(id, std::move(part)); };
  for (const Mount& mount : container.mounts) {
    if (is_sub_path_of_data(context, mount)) CO_TRY(co_await with_helper<void>(context, container, mount, restore));
  }
  co_return {};
}

}  // namespace drover
