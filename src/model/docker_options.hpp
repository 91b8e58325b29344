#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/time.hpp"

namespace drover {

/// The Container Device Interface calls a GPU by this prefix and its index or UUID.
inline constexpr std::string_view cdi_gpu_prefix = "nvidia.com/gpu=";

/// What `docker run --gpus` asks for.
struct GpuRequest {
  bool wants_all = false;
  std::int64_t count = 0;
  /// Numbers or UUIDs, in place of a count.
  Strings ids;

  /// Nothing if this item of `DeviceRequests` is not for GPUs.
  static std::optional<GpuRequest> of(Peek request);
};

/// One item of `HostConfig.Binds`, `HostConfig.Mounts` or `HostConfig.Tmpfs`.
struct DockerMount {
  enum class Type : std::uint8_t { bind, volume, tmpfs, other };

  Type type = Type::other;
  /// A host path or a volume's name.
  std::string source;
  std::string target;
  bool read_only = false;
  /// True for an item of `Binds`, whose host folder Docker creates if it is missing.
  bool creates_source = false;
  std::string volume_driver;
  NameMap<std::string> volume_options;
  /// An item of `Mounts` as it was written, for the options that only Docker reads.
  json::object given;

  bool is_anonymous_volume() const { return type == Type::volume && source.empty(); }
  /// Reads `TARGET` or `SOURCE:TARGET[:OPTIONS]`.
  static DockerMount from_bind(std::string_view bind);
  static DockerMount from_mount(Peek mount);
};

/// One item of `HostConfig.PortBindings` that names its host port.
struct DockerPortBinding {
  std::int64_t container_port = 0;
  std::string protocol;
  std::string host_ip;
  std::int64_t host_port = 0;
};

struct ContainerDns {
  Strings servers;
  Strings search;
  Strings options;

  bool empty() const { return servers.empty() && search.empty() && options.empty(); }
};

/// Networks by the names that Docker's clients know them by, each with a container's aliases there.
using NetworkAttachments = NameMap<Strings>;

/// The parts of a `docker:` field that Drover acts on itself. `DockerBody` parses them once, when it is read.
struct DockerOptions {
  std::string user;
  std::string hostname;
  NameMap<std::string> labels;
  /// `Entrypoint`, then `Cmd`.
  Strings command_line;
  bool has_env = false;

  /// From SIGTERM to SIGKILL. Docker's "for ever" is read as a year.
  std::optional<Duration> stop_timeout;
  bool auto_remove = false;
  bool has_restart_policy = false;

  std::optional<std::int64_t> nano_cpus;
  /// From `CpuQuota` and `CpuPeriod`. 0 without a quota.
  std::int64_t cpu_quota_millis = 0;
  std::optional<std::int64_t> memory_bytes;
  /// The sum of all its requests for GPUs.
  GpuRequest gpus;
  /// True if it has `DeviceRequests` of any kind, or names an OCI `Runtime`.
  bool chooses_devices = false;

  std::vector<DockerMount> mounts;
  /// The keys of `Volumes`, which act as an image's VOLUME does.
  Strings declared_volumes;
  bool has_volumes_from = false;

  std::string network_mode;
  /// The networks that the container joins, except those that every engine has.
  Strings networks;
  /// As `network_attachments_in`.
  NetworkAttachments network_attachments;
  /// As `links_in`.
  Strings links;
  std::vector<DockerPortBinding> port_bindings;
  ContainerDns dns;

  /// True if Docker would itself restart or remove the container once that has exited.
  bool acts_on_exit() const { return auto_remove || has_restart_policy; }
  static DockerOptions parse(Peek body);
};

/// The networks that a create body asks for. There are none if it takes the host's network, another container's, or
/// none.
NetworkAttachments network_attachments_in(Peek body);
/// Each link as `NAME:ALIAS` or `NAME`, wherever in the body it stands.
Strings links_in(Peek body);

}  // namespace drover
