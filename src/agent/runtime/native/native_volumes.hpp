#pragma once

#include "agent/runtime/copying/folder_copier.hpp"
#include "agent/runtime/native/context.hpp"
#include "agent/runtime/staging.hpp"

namespace drover {

class NativeContainers;

struct NativeVolume {
  Labels labels;
  /// `type`, `device` and `o`, as Docker's `local` driver takes them. With none, the volume is a plain folder.
  NameMap<std::string> options;
  Time created;
};

/// The volumes of the native runtime. Each has a folder, with its record and with its files in `_data`. One that has
/// options is mounted there for as long as something uses it.
class NativeVolumes final : public VolumeDriver, public VolumeFolders {
 public:
  NativeVolumes(NativeContext& context, NativeContainers& containers) : context_(context), containers_(containers) {}

  /// Reads the folders. Call it once, first.
  Result<> load();
  const NameMap<NativeVolume>& all() const { return volumes_; }
  std::string data_folder(std::string_view volume) const {
    return fmt::format("{}/{}/_data", context_.folders.volumes(), volume);
  }
  /// The leases of transfers.
  std::vector<VolumeLease> stored_leases() const;
  /// The ids of the containers that have the volume, whether or not they run.
  Strings users_of(std::string_view volume) const;

  /// Gives the volume's folder, ready for use.
  Task<Result<std::string>> mount(std::string volume);
  Task<> unmount_if_unused(std::string volume);

  Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) override;
  Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) override;
  Task<Result<>> remove_volume(std::string name) override;
  Task<Result<std::unique_ptr<OpenVolume>>> open_volume(VolumeLease lease) override;
  Task<Result<>> erase_files(VolumeLease lease, Strings paths) override;
  Task<Result<bool>> break_lease(std::string name) override;
  VolumeCopier* copier() override;

  Task<Result<MountSpec>> mount_sub_path(SubPath part) override;
  Task<Result<>> restore_sub_path(std::string id, SubPath part) override;
  Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) override { return staging_.confine(std::move(paths)); }
  Task<Result<bool>> restore_host_paths(std::string id, ConfinedPaths paths) override;
  Result<> release_mounts(std::string_view uid) override;

  Task<Result<VolumeFolder>> folder_of(std::string volume) override;
  Task<Result<NameMap<std::string>>> containers_on(Strings volumes, Frozen frozen) override;
  Task<Result<>> freeze(std::string id) override;
  Task<Result<>> thaw(std::string id) override;
  std::function<void()> thawing_of(const Strings& ids) override;

 private:
  class Opened;

  std::string lease_path(std::string_view name) const {
    return fmt::format("{}/.lease-{}", context_.folders.volumes(), name);
  }
  /// Runs `work` on a thread that cannot leave the volume.
  Task<Result<>> in_volume(VolumeLease lease, std::function<Result<>()> work);

  NativeContext& context_;
  NativeContainers& containers_;
  NameMap<NativeVolume> volumes_;
  /// By name. Only a transfer's is stored: what a replica's guards is made anew after a crash.
  NameMap<VolumeLease> leases_;

  Semaphore mounting_{1};
  MountStaging staging_;
  /// Null until it is asked for.
  std::unique_ptr<FolderCopier> copier_;
};

}  // namespace drover
