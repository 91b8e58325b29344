#pragma once

#include "agent/runtime/copying/volume_folders.hpp"
#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/staging.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "agent/runtime/volume_driver.hpp"

namespace drover {

class DockerRuntime;

/// An open Docker volume. The engine reads and writes a volume only through a container, so this is one that mounts
/// it and, as a rule, never starts. That works wherever the engine keeps its volumes and whoever the agent runs as.
class CopyHelper final : public OpenVolume {
 public:
  static constexpr std::string_view mount_point = "/volume";

  CopyHelper(DockerApi& api, std::string id) : api_(api), id_(std::move(id)) {}

  const std::string& id() const { return id_; }
  Task<Result<StreamPtr>> read_tar(std::string path) override;
  Task<Result<>> write_tar(Stream& tar) override;
  Task<Result<>> write_files(std::vector<ArchivedFile> files) override;
  Task<Result<>> close() override;
  /// `folder` is a path in the container.
  Task<Result<>> unpack_into(std::string folder, std::vector<ArchivedFile> files);

 private:
  DockerApi& api_;
  std::string id_;
};

/// A lease is a copy helper, with the lease's name and labels.
class DockerVolumes final : public VolumeDriver, public VolumeFolders {
 public:
  DockerVolumes(DockerRuntime& runtime, DockerApi& api, std::string socket_path)
      : runtime_(runtime), api_(api), socket_path_(std::move(socket_path)), staging_(socket_path_) {}

  Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) override;
  Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) override;
  Task<Result<>> remove_volume(std::string name) override;
  Task<Result<std::unique_ptr<OpenVolume>>> open_volume(VolumeLease lease) override;
  Task<Result<>> erase_files(VolumeLease lease, Strings paths) override;
  Task<Result<bool>> break_lease(std::string name) override;
  VolumeCopier* copier() override;

  Task<Result<MountSpec>> mount_sub_path(SubPath part) override;
  Task<Result<>> restore_sub_path(std::string id, SubPath part) override;
  Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) override;
  Task<Result<bool>> restore_host_paths(std::string id, ConfinedPaths paths) override;
  Result<> release_mounts(std::string_view uid) override { return staging_.release(uid); }

  Task<Result<VolumeFolder>> folder_of(std::string volume) override;
  Task<Result<NameMap<std::string>>> containers_on(Strings volumes, Frozen frozen) override;
  Task<Result<>> freeze(std::string id) override;
  Task<Result<>> thaw(std::string id) override;
  std::function<void()> thawing_of(const Strings& ids) override;

 private:
  /// Once started, the helper removes `paths_to_erase` and exits. With none it waits. Gives its id.
  Task<Result<std::string>> create_copy_helper(VolumeLease lease, Strings paths_to_erase = {});
  /// Makes the part if it is missing, and stages it if `needs_staging`.
  Task<Result<>> prepare_sub_path(SubPath part, bool needs_staging);
  Task<Result<>> stage(SubPath part);

  DockerRuntime& runtime_;
  DockerApi& api_;
  std::string socket_path_;
  MountStaging staging_;
  /// Null until it is asked for.
  std::unique_ptr<VolumeCopier> copier_;
};

}  // namespace drover
