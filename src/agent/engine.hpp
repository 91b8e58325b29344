#pragma once

#include <functional>
#include <memory>

#include "base/stream.hpp"
#include "base/waiting.hpp"
#include "model/needs.hpp"
#include "model/resources.hpp"
#include "wire/messages.hpp"

namespace drover {

struct Gpu {
  std::string index;
  std::string uuid;
  /// Its device file. The number in that is the driver's minor number, which need not be its index.
  std::string device;

  /// `id` is an index, a UUID or the start of one, or a device file.
  bool is_called(std::string_view id) const;
  bool operator==(const Gpu&) const = default;
};

/// How an engine gives a container its GPUs.
enum class GpuDelivery : std::uint8_t { none, hook, cdi };

struct GpuFacts {
  std::vector<Gpu> found;
  /// The driver's device files that a container needs with any GPU.
  Strings control_devices;
  GpuDelivery delivery = GpuDelivery::none;
};

struct EngineFacts {
  std::string version;
  Resources capacity;
  Labels labels;
  GpuFacts gpus;
  std::string api_version;
};

/// What an engine's own configuration gives to a container that says nothing.
struct EngineDefaults {
  std::string log_driver;
  NameMap<std::string> log_options;
  /// Its `nproc` ulimit. 0 if it sets none, and negative for no limit.
  std::int64_t processes = 0;
  /// False on a kernel without the pids cgroup.
  bool can_limit_processes = true;
};

enum class RunState : std::uint8_t {
  created,
  running,
  exited,
  /// Paused, or being restarted by the engine: not ours to act on.
  busy,
  removing,
};

enum class Health : std::uint8_t { unchecked, starting, healthy, unhealthy };

struct ContainerFacts {
  std::string id;
  /// Its replica's. Empty if Drover did not make it.
  std::string uid;
  RunState state = RunState::created;
  Health health = Health::unchecked;
  bool out_of_memory = false;
  bool tty = false;
  std::int64_t exit_code = 0;
  std::int32_t pid = 0;
  /// By the engine's own restart policy.
  std::int32_t restarts = 0;
  Time started;
  Time finished;
  std::string address;
  std::string network_mode;
};

struct VolumeFacts {
  std::string name;
  Labels labels;
};

/// The first `count` GPUs, and those with these numbers, UUIDs or device files.
struct GpuClaim {
  std::int64_t count = 0;
  Strings ids;
};

/// Any container of the engine, ours or not.
struct Tenant {
  std::string id;
  std::string name;
  Labels labels;
  RunState state = RunState::created;
  Strings volumes;
  GpuClaim gpus;
  /// Drover made it for a replica, on this node or another.
  bool is_replica = false;
};

struct Inventory {
  std::vector<VolumeFacts> volumes;
  std::vector<Tenant> containers;
  /// Tags, digests and ids.
  Strings images;
  NameMap<Labels> networks;
  /// The same images, each with only its id, tags and digests.
  std::vector<ImageFacts> named_images;
  /// Whether the disk that holds its images is filling up.
  bool is_short_of_disk = false;
};

/// The host paths of one container of a replica that a project wrote.
struct ConfinedPaths {
  std::string uid;
  std::string container;
  std::vector<HostBind> binds;
  /// Nothing if the replica has since become an admin's.
  std::optional<wire::HostPathRules> rules;
};

/// A file or a folder inside a Docker volume, as one container of a replica mounts it.
struct SubPath {
  std::string uid;
  std::string container;
  std::string volume;
  std::string path;
  /// The id of a container that has all of the volume at `whole_volume`.
  std::string helper;

  static constexpr std::string_view whole_volume = "/whole";
};

struct Created {
  std::string id;
  Strings warnings;
};

struct Consumption {
  /// Since it started.
  Duration cpu{};
  /// Without the cache of files that could be dropped at once.
  std::int64_t memory_bytes = 0;
};

struct Execution {
  std::string id;
  /// Raw with a terminal, and otherwise in frames on the way back.
  StreamPtr stream;
};

/// Tells which replicas something has happened to. It may miss some.
class EventFeed {
 public:
  virtual ~EventFeed() = default;
  /// A replica's uid, or nothing for any other container, a volume or an image.
  virtual Task<Result<std::string>> next() = 0;
};

/// A container engine. An `unavailable` error says nothing about containers: the engine could not be asked.
/// Stopping or removing what is already so succeeds.
class Engine {
 public:
  using Progress = std::function<void(std::string)>;

  virtual ~Engine() = default;

  /// The cheapest call there is, with no time limit. A busy engine answers it at once, and a frozen one does not.
  virtual Task<Result<>> ping() = 0;
  virtual Task<Result<EngineFacts>> describe() = 0;
  /// Ends once `describe` would tell of GPUs that it could not find before.
  virtual Task<> until_gpus_appear() { return forever(); }
  virtual Task<Result<std::unique_ptr<EventFeed>>> subscribe() = 0;
  virtual Task<Result<Inventory>> take_inventory(bool with_gpu_claims) = 0;
  using ImageSource = std::function<Task<Result<std::string>>()>;
  /// The engine shows these only in a container, so after each `describe` it makes one of this name and removes it.
  virtual Task<Result<EngineDefaults>> defaults(std::string probe_name, ImageSource probe_image) = 0;

  /// Those that Drover made, with only `id`, `uid` and whether they are running.
  virtual Task<Result<std::vector<ContainerFacts>>> list(Labels having) = 0;
  virtual Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) = 0;
  virtual Task<Result<Labels>> labels_of(std::string id) = 0;
  /// Gives the id.
  virtual Task<Result<std::string>> create(std::string name, json::object body) = 0;
  /// For a body that a user has had a hand in, which may be newer than the engine.
  virtual Task<Result<Created>> create_as_given(std::string name, std::string platform, json::object body) = 0;
  virtual Task<Result<>> start(std::string id) = 0;
  virtual Task<Result<>> stop(std::string id, Duration timeout) = 0;
  /// Whether a container that has exited was made to: by a signal through the engine, or because the engine or the host
  /// went down. Its exit code cannot tell, since a server may answer SIGTERM by exiting 0. It is also true if the
  /// engine has restarted since and can no longer say.
  virtual Task<Result<bool>> was_stopped(ContainerFacts exited) = 0;
  /// Never takes a volume with it.
  virtual Task<Result<>> remove(std::string id) = 0;
  virtual Task<Result<>> put_files(std::string id, std::string folder, std::string tar) = 0;
  virtual Task<Result<>> put_files(std::string id, std::string folder, Stream& tar) = 0;
  virtual Task<Result<StreamPtr>> get_files(std::string id, std::string path) = 0;

  /// The paths that an image declares as VOLUME, or nothing if the engine lacks the image.
  virtual Task<Result<std::optional<Strings>>> image_volumes(std::string image) = 0;
  /// Its USER, or nothing.
  virtual Task<Result<std::string>> image_user(std::string image) = 0;
  /// Nothing if the engine lacks the image.
  virtual Task<Result<std::optional<ImageFacts>>> inspect_image(std::string image) = 0;
  virtual Task<Result<>> tag_image(std::string image, std::string tag) = 0;
  /// `login` is the value of X-Registry-Auth, or empty.
  virtual Task<Result<>> pull(std::string image, std::string login, Progress progress) = 0;
  virtual Task<Result<>> import(std::string image, std::string tar) = 0;
  virtual Task<Result<StreamPtr>> save_image(std::string image) = 0;
  virtual Task<Result<>> load_image(Stream& saved) = 0;
  /// Of all its images, with the steps of builds.
  virtual Task<Result<Strings>> image_ids() = 0;
  /// Removes a name, and with its last name the image. It fails if that would take the image from a container.
  virtual Task<Result<>> remove_image(std::string name) = 0;

  /// Makes it unless it exists. Gives its folder on the host.
  virtual Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) = 0;
  virtual Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) = 0;
  virtual Task<Result<>> remove_volume(std::string name) = 0;

  /// Gives an entry for `HostConfig.Mounts`, without its target. A part that is missing is made as a folder. Whatever
  /// links are put into the volume, the container never gets anything outside it.
  virtual Task<Result<json::object>> mount_sub_path(SubPath part) = 0;
  /// Makes that entry good again for the container that was made with it, as after a reboot.
  virtual Task<Result<>> restore_sub_path(std::string id, SubPath part) = 0;
  /// Gives the source to mount for each of `binds`. Whatever links are made, then or later, a source stays what the
  /// rules allow.
  virtual Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) = 0;
  /// Checks the paths anew for a container that is not running, and makes its sources good again, as after a reboot.
  /// Gives whether the engine's own restart policy has failed for lack of them.
  virtual Task<Result<bool>> restore_host_paths(std::string id, ConfinedPaths paths) = 0;
  /// Lets go of sub-paths and of confined host paths. Call it once the replica's containers are gone.
  virtual Result<> release_sub_paths(std::string_view uid) = 0;

  /// Makes it unless it is there for this Network. One of an earlier Network gives way, and a stranger's is an error.
  virtual Task<Result<>> create_network(wire::NetworkOrders network, Labels labels) = 0;
  /// Only if it is that of the Network with this uid.
  virtual Task<Result<>> remove_network(std::string name, std::string uid) = 0;

  /// A connection on which to speak the Docker API.
  virtual Task<Result<StreamPtr>> connect() = 0;

  /// One try, with no time limit. `network` is the container whose network it is in.
  virtual Task<Result<>> probe(std::string id, ContainerFacts network, Probe probe, std::uint16_t port) = 0;
  virtual Task<Result<Consumption>> consumption(std::string id) = 0;
  /// The body of a GET to a port of the container whose network it is, with no time limit.
  virtual Task<Result<std::string>> scrape(ContainerFacts network, std::uint16_t port, std::string path) = 0;
  /// Connects to a TCP port of the container whose network it is, on its loopback or else on its own address.
  virtual Task<Result<StreamPtr>> connect_inside(ContainerFacts network, std::uint16_t port) = 0;
  /// In frames, unless the container has a terminal. `until` is not applied.
  virtual Task<Result<StreamPtr>> logs(std::string id, wire::LogOptions options) = 0;
  virtual Task<Result<Execution>> exec(std::string id, wire::ExecOptions options) = 0;
  virtual Task<Result<>> resize(std::string execution, std::int64_t rows, std::int64_t columns) = 0;
  /// Waits for the command to end.
  virtual Task<Result<std::int64_t>> exit_code(std::string execution) = 0;
};

}  // namespace drover
