#pragma once

#include "model/data_protection.hpp"

namespace drover {

struct VolumeSpec {
  std::string engine_name;
  std::string driver;
  NameMap<std::string> options;
  std::string node;
  NameMap<std::string> labels;
  bool is_external = false;
  bool is_backed_up = true;
  Boxed<StandbyPolicy> standby;

  static void describe(Fields<VolumeSpec>& fields);
};

struct VolumeStatus {
  std::string node;
  std::string workload;
  std::string identity_slot;
  std::string image_path;
  Strings host_paths;
  bool seen = false;
  bool is_provisional = false;
  /// By the name of the BackupTarget.
  NameMap<BackupRecord> backups;
  Time backup_requested;
  Boxed<StandbyStatus> standby;

  static void describe(Fields<VolumeStatus>& fields);
};

struct Volume : Resource<Volume> {
  VolumeSpec spec;
  VolumeStatus status;

  /// What an engine needs of the spec, with the name that it knows the volume by filled in.
  VolumeSpec on_engine() const;
  /// False for a host path, and with a driver or its options, as for NFS, where each node's volume may be a view of the
  /// same data.
  bool is_on_one_disk() const;

  static const Kind& info();
  static void describe(Fields<Volume>& fields);
};

/// The nodes whose copy of one Docker volume has been superseded. It outlives the Volume and the Nodes, as the copies
/// do.
struct StaleCopies : Resource<StaleCopies> {
  std::string engine_name;
  /// `namespace/identity_slot`, if the volume is one replica's own.
  std::string identity_slot;
  Strings nodes;

  static std::string name_for(std::string_view engine_name);
  static const Kind& info();
  static void describe(Fields<StaleCopies>& fields);
};

/// The prefix keeps it apart from Compose's PROJECT_NAME, which holds data that is not ours.
std::string default_engine_name(std::string_view ns, std::string_view volume);
/// The Docker volumes in which nodes build copies begin with this. No Volume's default name does.
inline constexpr std::string_view copy_volume_prefix = "drover-copy-";
/// Whether an engine has made the name up, as it does for an image's VOLUME.
bool is_nameless_volume(std::string_view engine_name);
/// The name of the Volume that holds one identity slot's data at one place.
std::string identity_volume_name(std::string_view identity_slot, std::string_view place);

}  // namespace drover
