#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "agent/runtime/volume_driver.hpp"
#include "io/worker.hpp"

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
class DockerVolumes final : public VolumeDriver {
 public:
  DockerVolumes(DockerRuntime& runtime, DockerApi& api, std::string socket_path)
      : runtime_(runtime), api_(api), socket_path_(std::move(socket_path)) {}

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
  Result<> release_mounts(std::string_view uid) override;

 private:
  /// Once started, the helper removes `paths_to_erase` and exits. With none it waits. Gives its id.
  Task<Result<std::string>> create_copy_helper(VolumeLease lease, Strings paths_to_erase = {});
  /// Makes the part if it is missing, and stages it if `needs_staging`.
  Task<Result<>> prepare_sub_path(SubPath part, bool needs_staging);
  Task<Result<>> stage(SubPath part);

  DockerRuntime& runtime_;
  DockerApi& api_;
  std::string socket_path_;
  /// A host path may be on a network file system that hangs. Null until one is confined.
  std::unique_ptr<Worker> host_path_worker_;
  /// Null until it is asked for.
  std::unique_ptr<VolumeCopier> copier_;
};

/// Where a replica's confined host paths are mounted for the engine to take them from.
std::string host_path_staging_folder(std::string_view uid);

}  // namespace drover
