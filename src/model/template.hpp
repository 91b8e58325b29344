#pragma once

#include "model/container.hpp"
#include "model/run_as.hpp"

namespace drover {

struct NamedVolume {
  std::string name;

  static void describe(Fields<NamedVolume>& fields);
};

struct HostPath {
  std::string path;
  bool shared = false;

  static void describe(Fields<HostPath>& fields);
};

enum class Medium : std::uint8_t { disk, memory };
constexpr std::array<std::string_view, 2> names_of(Medium /*unused*/) { return {"Disk", "Memory"}; }

struct EmptyDir {
  Medium medium = Medium::disk;

  static void describe(Fields<EmptyDir>& fields);
};

struct PerReplica {
  static void describe(Fields<PerReplica>& /*fields*/) {}
};

/// A file or a folder inside a volume.
struct FilePlace {
  std::string path;
  std::optional<std::int64_t> mode;
  std::int64_t user = 0;
  std::int64_t group = 0;

  static void describe(Fields<FilePlace>& fields);
};

struct KeyToPath : FilePlace {
  std::string key;

  static void describe(Fields<KeyToPath>& fields);
};

/// The values of a Secret or a ConfigMap, as files.
struct Files {
  std::string name;
  std::vector<KeyToPath> items;
  std::vector<FilePlace> folders;
  std::int64_t default_mode = 0644;
  bool optional = false;
};

struct SecretFiles : Files {
  static void describe(Fields<SecretFiles>& fields);
};

struct ConfigMapFiles : Files {
  static void describe(Fields<ConfigMapFiles>& fields);
};

struct TemplateVolume {
  std::string name;
  std::optional<NamedVolume> volume;
  std::optional<HostPath> host_path;
  std::optional<EmptyDir> empty_dir;
  std::optional<SecretFiles> secret;
  std::optional<ConfigMapFiles> config_map;
  std::optional<PerReplica> per_replica;
  std::optional<NamedVolume> upload;

  /// The name of the Volume that this entry mounts, if it mounts one.
  std::optional<std::string> volume_name() const;
  const Files* files() const;
  /// Whether it is a Docker volume that containers may write to, and so may put links in.
  bool is_engine_volume() const { return files() == nullptr && !host_path; }
  bool is_in_memory() const { return empty_dir && empty_dir->medium == Medium::memory; }
  static void describe(Fields<TemplateVolume>& fields);
};

/// What each replica runs.
struct Template {
  Labels labels;
  std::vector<Container> init_containers;
  std::vector<Container> containers;
  std::vector<TemplateVolume> volumes;
  std::vector<NameReference> pull_secrets;
  std::optional<std::int64_t> volume_group;
  /// What the replicas share with others on one node, such as a host path, by the Volume that records the node.
  NameMap<std::string> shared_on_node;
  /// Set by the server, for a template of a user who has a uid.
  std::optional<RunAs> run_as;

  /// The init containers, then the others.
  std::vector<const Container*> all_containers() const;
  /// The `NetworkMode` that a container asks for through `docker:`, or an empty one.
  std::string network_mode() const;
  /// Those of the first container that has any, which then hold for all.
  ContainerDns dns_settings() const;
  /// The names of the Volumes that keep the template's replicas on a node, mounted or not.
  Strings volume_names() const;
  /// Each once.
  Strings upload_names() const;
  const TemplateVolume* find_volume(std::string_view name) const;
  static void describe(Fields<Template>& fields);
};

}  // namespace drover
