#pragma once

#include <memory>

#include "agent/runtime/image_store.hpp"
#include "agent/runtime/network_driver.hpp"
#include "agent/runtime/specs.hpp"
#include "agent/runtime/volume_driver.hpp"
#include "base/waiting.hpp"
#include "model/docker_features.hpp"
#include "model/resources.hpp"

namespace drover {

/// What one runtime can do. The agent asks this, and never which runtime it has.
struct RuntimeCapabilities {
  /// For messages, such as "the Docker Engine".
  std::string_view name;
  /// False if its containers are only records. Their probes and hooks then pass.
  bool runs_processes = true;
  /// What it cannot do that a Docker Engine can.
  std::vector<DockerFeature> lacks;
  /// An engine has its own ports on the node's bridge, and its own rules in the packet filter.
  bool has_engine = true;
  /// How many containers it creates or removes at once before more calls bring no gain.
  std::size_t parallel_changes = 1;
  /// It has no rules in iptables that have the packets between containers filtered, or none that ours could overrule.
  bool uses_own_nftables = false;
  /// Set if it is a snap, which can mount little of the host besides this folder.
  std::string snap_folder;
};

class GpuMonitor;

/// A GPU or a MIG instance. `GpuDevice` says what the fields mean.
struct Gpu {
  std::string index;
  std::string uuid;
  /// Its device file. The number in that is the driver's minor number, which need not be its index.
  std::string device;
  std::string model;
  std::int64_t memory_bytes = 0;
  std::string parent;
  Strings links;
  bool is_partitioned = false;
  std::string fault;
  Time fault_time;

  /// `id` is an index, a UUID or the start of one, or a device file.
  bool is_called(std::string_view id) const;
  bool operator==(const Gpu&) const = default;
};

struct GpuFacts {
  std::vector<Gpu> found;
  /// The driver's device files that a container needs with any GPU.
  Strings control_devices;
  GpuDelivery delivery = GpuDelivery::none;
  /// What the runtime's CDI specifications call the GPUs, if it tells.
  Strings cdi_devices;
  /// `found` is from NVML, so the GPUs are watched, and go by their UUIDs.
  bool has_nvml = false;
  /// Why NVML does not answer now. `found` is then what it last said.
  std::string failure;

  /// Null if none is called so.
  const Gpu* find(std::string_view id) const;
};

struct RuntimeFacts {
  std::string version;
  Resources capacity;
  Labels labels;
  GpuFacts gpus;
  /// Of the Docker API. Empty if the runtime serves none.
  std::string api_version;
};

enum class RunState : std::uint8_t {
  created,
  running,
  exited,
  /// Paused, or being restarted by the runtime itself. The agent leaves such a container alone.
  busy,
  removing,
};

/// The result of the image's own HEALTHCHECK.
enum class Health : std::uint8_t { unchecked, starting, healthy, unhealthy };

/// A container or a sandbox, as the runtime sees it now.
struct ContainerFacts {
  std::string id;
  /// The uid of its replica. Empty if Drover did not make it.
  std::string uid;
  RunState state = RunState::created;
  Health health = Health::unchecked;
  bool out_of_memory = false;
  bool tty = false;
  bool is_on_host_network = false;
  std::int64_t exit_code = 0;
  std::int32_t pid = 0;
  /// By the runtime's own restart policy.
  std::int32_t restarts = 0;
  Time started;
  Time finished;
  std::string address;
  /// The sandbox that it was created in. Empty if it is its own.
  std::string sandbox_id;
};

/// The first `count` GPUs, and those with these numbers, UUIDs or device files.
struct GpuClaim {
  std::int64_t count = 0;
  Strings ids;
};

/// Any container of the runtime, whoever made it.
struct ListedContainer {
  std::string id;
  std::string name;
  Labels labels;
  RunState state = RunState::created;
  Strings volumes;
  GpuClaim gpus;
  /// Drover made it for a replica, on this node or another.
  bool is_replica = false;
};

/// All that a runtime has, from which the node's status is made.
struct Inventory {
  std::vector<VolumeFacts> volumes;
  std::vector<ListedContainer> containers;
  /// The open leases that have the label `labels::transfer`.
  std::vector<VolumeLease> transfer_leases;
  /// Tags, digests and ids.
  Strings images;
  /// The same images, each with only its id, tags and digests.
  std::vector<ImageFacts> named_images;
  NameMap<Labels> networks;
  /// The projects that Docker Compose itself runs on the node.
  Strings compose_projects;
  /// The disk that holds the images is filling up, or an image has lately not fitted on it.
  bool is_short_of_disk = false;
};

struct Created {
  std::string id;
  Strings warnings;
};

struct Consumption {
  /// Since the container started.
  Duration cpu{};
  /// Without the cache of files that could be dropped at once.
  std::int64_t memory_bytes = 0;
};

struct Execution {
  std::string id;
  /// Raw with a terminal. Otherwise what is read is in `Frame`s: channel 1 for output, and 2 for errors.
  StreamPtr stream;
};

enum class DialTarget : std::uint8_t {
  /// The sandbox's own address, as another container would dial it.
  address,
  /// Its loopback, or else its address, as a port-forward needs.
  loopback_first,
};

/// Tells which replicas something has happened to. It may miss events, so the agent also lists.
class EventFeed {
 public:
  virtual ~EventFeed() = default;
  /// A replica's uid, or an empty text for any other container, a volume, a network or an image.
  virtual Task<Result<std::string>> next() = 0;
};

/// Runs the containers of one node. The contract, which also binds the store and the drivers:
///
/// - Containers outlive the agent, and the runtime is the only record of them. All is found again by name and label.
/// - An `unavailable` error means that the runtime could not be asked, and says nothing about any container.
/// - Stopping or removing what is already stopped or gone succeeds.
/// - A call whose task is cancelled may still take effect.
/// - A sandbox is inspected, started, stopped and removed by the same calls as a container.
class Runtime {
 public:
  virtual ~Runtime() = default;

  /// As of the last `describe`. `name` and `parallel_changes` never change.
  virtual const RuntimeCapabilities& capabilities() const = 0;
  virtual ImageStore& images() = 0;
  virtual VolumeDriver& volumes() = 0;
  virtual NetworkDriver& networks() = 0;

  /// The cheapest call there is, with no time limit. A busy runtime answers it at once, and a frozen one does not.
  virtual Task<Result<>> ping() = 0;
  /// The agent calls this first, and again whenever the runtime may have been restarted or replaced.
  virtual Task<Result<RuntimeFacts>> describe() = 0;
  /// Null if its GPUs stay as `describe` has told of them.
  virtual GpuMonitor* gpu_monitor() { return nullptr; }
  virtual Task<Result<std::unique_ptr<EventFeed>>> subscribe() = 0;
  virtual Task<Result<Inventory>> take_inventory(bool with_gpu_claims) = 0;

  /// The containers of replicas that have all of these labels, with only `id`, `uid` and `state`.
  virtual Task<Result<std::vector<ContainerFacts>>> list(Labels having) = 0;
  /// By name or by id. Nothing if there is no such container.
  virtual Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) = 0;
  virtual Task<Result<Labels>> labels_of(std::string id) = 0;

  /// Neither starts anything. Of several calls with one name exactly one succeeds, and the others get `conflict`.
  virtual Task<Result<Created>> create_sandbox(SandboxSpec spec) = 0;
  virtual Task<Result<Created>> create_container(ContainerSpec spec) = 0;
  /// Also starts an exited container again, with its files and its log. `not_found` if the container or one of its
  /// networks is gone, and `expired` if an upgrade of the runtime means that it must be created anew.
  virtual Task<Result<>> start(std::string id) = 0;
  /// Sends the stop signal, and SIGKILL after `timeout`. Ends once the container has exited.
  virtual Task<Result<>> stop(std::string id, Duration timeout) = 0;
  /// Whether a container that has exited was made to: by a signal through the runtime, or because the runtime or the
  /// host went down. Its exit code cannot tell, since a server may answer SIGTERM by exiting 0. Also true if the
  /// runtime has restarted since and can no longer say.
  virtual Task<Result<bool>> was_stopped(ContainerFacts exited) = 0;
  /// Kills the container if it runs. Never takes a volume with it.
  virtual Task<Result<>> remove(std::string id) = 0;

  virtual Task<Result<Consumption>> consumption(std::string id) = 0;
  /// Connects to a TCP port in a running sandbox, with no time limit.
  virtual Task<Result<StreamPtr>> dial(ContainerFacts sandbox, std::uint16_t port, DialTarget target) = 0;
  /// Output and errors as one stream. With `timestamps` it is whole lines of the form `TIME text\n`. `until` is not
  /// applied, and `tail` may count each 16 KiB of a long line as a line.
  virtual Task<Result<StreamPtr>> logs(ContainerFacts container, wire::LogOptions options) = 0;
  virtual Task<Result<Execution>> exec(std::string id, wire::ExecOptions options) = 0;
  virtual Task<Result<>> resize(std::string session, std::int64_t rows, std::int64_t columns) = 0;
  /// Waits for the command to end.
  virtual Task<Result<std::int64_t>> exit_code(std::string session) = 0;

  /// The input and the output of the container's main process, from now until it exits. The stream is as that of an
  /// `Execution`. It may be opened before the container starts.
  virtual Task<Result<StreamPtr>> attach(std::string id) = 0;
  virtual Task<Result<>> resize_container(std::string id, std::int64_t rows, std::int64_t columns) = 0;
  /// A small file of a container, which need not run. `not_found` if nothing is at the path.
  virtual Task<Result<std::string>> read_container_file(std::string id, std::string path) = 0;

  /// A connection on which the server speaks the Docker API. A runtime without that API fails, and says why.
  virtual Task<Result<StreamPtr>> connect_to_docker_api() = 0;
};

/// The time at the start of a log line of the form `TIME text`, with the space after it.
inline std::string_view stamp_of(std::string_view line) { return line.substr(0, line.find(' ') + 1); }

}  // namespace drover
