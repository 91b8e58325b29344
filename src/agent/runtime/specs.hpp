#pragma once

#include <variant>

#include "base/subnet.hpp"
#include "io/wiring.hpp"
#include "model/needs.hpp"

namespace drover {

/// A volume or a host path, as one container sees it.
struct MountSpec {
  enum class Type : std::uint8_t { volume, bind };

  Type type = Type::volume;
  /// A volume's name, or a path of the host.
  std::string source;
  std::string target;
  bool read_only = false;
  /// An empty volume is not filled with what the image has at `target`.
  bool no_copy = false;
  /// Only this part of the volume. Set only by `VolumeDriver::mount_sub_path`.
  std::string sub_path;
  /// Opaque: the item of `docker.HostConfig.Mounts` that asked for an anonymous volume, which `source` now names.
  json::object docker;
};

/// Wherever a container mounts `bind`, the runtime must mount `source` in its place.
struct ConfinedSource {
  HostBind bind;
  /// From `VolumeDriver::confine_host_paths`.
  std::string source;
};

struct ResourceLimits {
  std::optional<std::int64_t> cpu_millis;
  std::optional<std::int64_t> memory_bytes;
  /// Under contention, CPU time follows the requests. 0 for the runtime's default weight.
  std::int64_t cpu_request_millis = 0;
  /// A Quota charges for `memory_bytes`. So the limit covers swap too, and the `docker:` field cannot lift it.
  bool is_memory_charged = false;
};

/// How a runtime gives a container its GPUs: by NVIDIA's hook, or through the Container Device Interface.
enum class GpuDelivery : std::uint8_t { none, hook, cdi };

struct GpuAllocation {
  /// The GPUs that the scheduler chose for the container, each as the runtime knows it: by UUID or by index.
  Strings names;
  GpuDelivery delivery = GpuDelivery::none;
  /// The device files to open to the container, besides what `delivery` does.
  Strings devices;
};

/// A sandbox's interface on a network that the agent keeps.
struct SandboxInterface {
  /// As given to `NetworkDriver`.
  std::string network;
  /// Unset if the runtime is to choose.
  Ipv4 address;
  Strings aliases;
  /// The networks that the containers ask for, and that this one stands in for.
  Strings replaces;
  /// How to make the interface without an engine's help. Unset if the network is not the node's bridge.
  std::optional<Wiring> wiring;
};

/// What the containers of one replica share: a network namespace, with its host name and its ports.
struct SandboxSpec {
  /// These three count only for a sandbox that `Runtime::create_sandbox` makes.
  std::string name;
  Labels labels;
  /// Kept mounted for as long as the sandbox runs, so that a volume in memory outlasts its containers' restarts.
  std::vector<MountSpec> mounts;

  /// A default, which the `docker:` fields can overrule. Empty to leave it to the runtime.
  std::string hostname;
  std::vector<Port> ports;
  /// Unset for the runtime's default network. Ignored if `docker:` asks for the host's network, or for none.
  std::optional<SandboxInterface> interface;
  /// Unset to leave DNS to the runtime.
  Ipv4 name_server;
  /// Further names on the networks that only this runtime has.
  NetworkAttachments aliases;
  /// The `docker:` field of each container that will join it. Only what is about the network counts.
  std::vector<DockerBody> docker;
};

/// A running sandbox that `Runtime::create_sandbox` made.
struct SandboxId {
  std::string id;
};

/// One container, with every reference to a Secret, a ConfigMap, a Volume or an image pin resolved.
struct ContainerSpec {
  /// Unique on the node, and fixed by the replica, which makes creating it twice harmless.
  std::string name;
  /// The `ImageStore` has it already.
  std::string image;
  Labels labels;
  /// Empty for the image's own.
  Strings entrypoint;
  Strings args;
  std::string working_dir;
  std::string user;
  /// Wins over `user` and `docker`, and no setuid program of the image may get round it.
  std::optional<RunAs> run_as;
  std::optional<std::int64_t> extra_group;
  NameMap<std::string> env;
  /// Variables that win over those of `env` and of `docker`.
  std::vector<std::pair<std::string, std::string>> forced_env;
  bool stdin_open = false;
  bool tty = false;
  std::vector<MountSpec> mounts;
  std::vector<ConfinedSource> confined_sources;
  ResourceLimits limits;
  GpuAllocation gpus;
  /// A replica's only container is its own sandbox, which halves the cost of the usual replica.
  std::variant<SandboxSpec, SandboxId> sandbox;
  /// Empty for the image's own.
  std::string stop_signal;
  /// The size of /dev/shm. Unset for the runtime's default.
  std::optional<std::int64_t> shared_memory_bytes;

  /// Opaque, and laid over all of the above. It has nothing that the runtime lacks the feature for.
  DockerBody docker;
  /// For a container from `docker run`: `docker` is the client's whole request, and is changed as little as can be.
  bool is_from_docker_client = false;
  /// As that client's `--platform`.
  std::string platform;

  bool has_mount_at(std::string_view path) const {
    return std::ranges::count(mounts, path, &MountSpec::target) > 0 ||
           std::ranges::count(docker.options().mounts, path, &DockerMount::target) > 0;
  }
};

}  // namespace drover
