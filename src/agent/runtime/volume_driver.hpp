#pragma once

#include <memory>

#include "agent/runtime/specs.hpp"
#include "base/stream.hpp"
#include "io/archive.hpp"
#include "model/run_as.hpp"
#include "wire/messages.hpp"

namespace drover {

class VolumeCopier;

struct VolumeFacts {
  std::string name;
  Labels labels;
};

/// Says who has a volume open. A lease outlasts an agent that is killed, so that the next one can clean up: a
/// transfer's shows in `Inventory::transfer_leases`, and a replica's goes with the replica's containers.
struct VolumeLease {
  /// Unique on the node. A replica's lease replaces an earlier one of the same name.
  std::string name;
  Labels labels;
  std::string volume;
};

/// The files of one volume. Paths are relative to its top, and no link in the volume leads to a file of the host.
class OpenVolume {
 public:
  virtual ~OpenVolume() = default;

  /// A tar archive of the file or folder, whose own entry comes first. "." is the whole volume. `not_found` if nothing
  /// is at the path.
  virtual Task<Result<StreamPtr>> read_tar(std::string path) = 0;
  /// Unpacks the archive over what is there. The top folder keeps its owner and its mode.
  virtual Task<Result<>> write_tar(Stream& tar) = 0;
  /// Writes the files over what is there. An empty path sets the owner and the mode of the top folder.
  virtual Task<Result<>> write_files(std::vector<ArchivedFile> files) = 0;
  /// Gives the lease up. Destroying the object does not.
  virtual Task<Result<>> close() = 0;
};

/// A file or a folder inside a volume, as one container of a replica mounts it.
struct SubPath {
  std::string uid;
  std::string container;
  VolumeSpec volume;
  std::string path;
  /// For the time that the driver looks into the volume.
  VolumeLease lease;
};

/// The host paths of one container of a replica that a project wrote.
struct ConfinedPaths {
  std::string uid;
  std::string container;
  std::vector<HostBind> binds;
  /// Nothing if the replica has since become an admin's.
  std::optional<wire::HostPathRules> rules;
  /// Below an allowed path, only what this user can reach is mounted.
  std::optional<RunAs> run_as;
};

/// The volumes of one runtime, and the mounts that have to be staged for its containers. Errors are as for `Runtime`.
class VolumeDriver {
 public:
  virtual ~VolumeDriver() = default;

  /// Creates the volume unless it exists, and gives its folder on the host. An existing one keeps its labels.
  virtual Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) = 0;
  /// The volumes that have all of these labels.
  virtual Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) = 0;
  /// Fails while a container or a lease uses the volume.
  virtual Task<Result<>> remove_volume(std::string name) = 0;

  /// The volume must exist.
  virtual Task<Result<std::unique_ptr<OpenVolume>>> open_volume(VolumeLease lease) = 0;
  /// Removes these files and empty folders, in order. A path that is missing, or a folder with contents, is skipped.
  virtual Task<Result<>> erase_files(VolumeLease lease, Strings paths) = 0;
  /// Ends the lease of an agent that was killed. False if its owner has closed it since it was listed.
  virtual Task<Result<bool>> break_lease(std::string name) = 0;

  /// Null if the volumes have no files to copy.
  virtual VolumeCopier* copier() { return nullptr; }

  /// Gives the mount, without its target. A part that is missing is made as a folder. Whatever links are put into the
  /// volume, the container never gets anything outside it.
  virtual Task<Result<MountSpec>> mount_sub_path(SubPath part) = 0;
  /// Makes that mount good again for the container that was created with it, as after a reboot.
  virtual Task<Result<>> restore_sub_path(std::string id, SubPath part) = 0;
  /// Gives the source to mount for each of `binds`. Whatever links are made, then or later, a source stays what the
  /// rules allow.
  virtual Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) = 0;
  /// Checks the paths anew for a container that is not running, and makes its sources good again, as after a reboot.
  /// True if the runtime's own restart policy has failed for lack of them.
  virtual Task<Result<bool>> restore_host_paths(std::string id, ConfinedPaths paths) = 0;
  /// Undoes what was staged for a replica's sub-paths and host paths. Call it once its containers are gone.
  virtual Result<> release_mounts(std::string_view uid) = 0;
};

}  // namespace drover
