#pragma once

#include "model/oam/common.hpp"

namespace drover::oam {

struct Need {
  Quantity amount;

  static void describe(Fields<Need>& fields);
};

struct NamedNeed {
  std::string name;
  Quantity amount;

  static void describe(Fields<NamedNeed>& fields);
};

struct Disk {
  std::optional<Quantity> size;
  bool is_ephemeral = false;

  static void describe(Fields<Disk>& fields);
};

enum class AccessMode : std::uint8_t { read_write, read_only };
constexpr std::array<std::string_view, 2> names_of(AccessMode /*unused*/) { return {"RW", "RO"}; }
enum class Sharing : std::uint8_t { exclusive, shared };
constexpr std::array<std::string_view, 2> names_of(Sharing /*unused*/) { return {"Exclusive", "Shared"}; }

struct VolumeNeed {
  std::string name;
  std::string path;
  AccessMode access = AccessMode::read_write;
  Sharing sharing = Sharing::exclusive;
  Disk disk;

  static void describe(Fields<VolumeNeed>& fields);
};

struct ContainerNeeds {
  std::optional<Need> cpu;
  std::optional<Need> memory;
  std::optional<Need> gpu;
  std::vector<NamedNeed> extended;
  std::vector<VolumeNeed> volumes;

  static void describe(Fields<ContainerNeeds>& fields);
};

struct Variable {
  std::string name;
  std::string value;
  std::optional<KeyReference> secret;

  static void describe(Fields<Variable>& fields);
};

struct ConfigFile {
  std::string path;
  std::string value;
  std::optional<KeyReference> secret;

  static void describe(Fields<ConfigFile>& fields);
};

struct ContainerPort {
  std::string name;
  std::int64_t number = 0;
  Protocol protocol = Protocol::tcp;

  static void describe(Fields<ContainerPort>& fields);
};

struct OamContainer {
  std::string name;
  std::string image;
  Strings command;
  Strings args;
  std::vector<Variable> env;
  std::vector<ConfigFile> config;
  std::vector<ContainerPort> ports;
  ContainerNeeds needs;
  std::optional<Probe> liveness;
  std::optional<Probe> readiness;
  std::string pull_secret;

  static void describe(Fields<OamContainer>& fields);
};

struct ContainerizedSpec {
  std::string type;
  std::string system;
  std::string architecture;
  std::vector<OamContainer> containers;

  bool is_task() const { return type.ends_with("Task"); }
  bool is_singleton() const { return type.find("Singleton") != std::string::npos; }
  /// Whether others are meant to connect to it.
  bool serves() const;

  static Kind kind(Maker make);
  static void describe(Fields<ContainerizedSpec>& fields);
};

struct ContainerizedStatus {
  Readiness readiness;
  std::vector<Reference> resources;

  static void describe(Fields<ContainerizedStatus>& fields);
};

using Containerized = Specified<ContainerizedSpec, ContainerizedStatus>;

/// Rewrites `image: {name}`, a port's `value`, `valueFrom` and `100MB` as v1alpha2 has them.
void respell_containers(json::object& document);

}  // namespace drover::oam
