#pragma once

#include "agent/runtime/docker/default_limits.hpp"
#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/docker/docker_images.hpp"
#include "agent/runtime/docker/docker_networks.hpp"
#include "agent/runtime/docker/docker_volumes.hpp"
#include "agent/runtime/docker/gate.hpp"
#include "agent/runtime/gpu_monitor.hpp"
#include "agent/runtime/runtime.hpp"

namespace drover {

/// From the engine's word for the state.
RunState run_state(std::string_view word);
/// The name of an entry in the engine's list of containers.
std::string own_name(Peek listed);

/// Runs containers on a Docker Engine. A sandbox is a container that runs the pause program, and whose network the
/// others join.
class DockerRuntime final : public Runtime {
 public:
  /// `gate_folder` is as for `Gate::set_up`.
  explicit DockerRuntime(const std::string& socket_path, std::string gate_folder = {})
      : socket_path_(socket_path),
        gate_folder_(std::move(gate_folder)),
        api_(socket_path),
        images_(api_),
        volumes_(*this, api_, socket_path),
        networks_(*this, api_),
        gate_(api_) {}

  const RuntimeCapabilities& capabilities() const override { return capabilities_; }
  DockerImages& images() override { return images_; }
  VolumeDriver& volumes() override { return volumes_; }
  NetworkDriver& networks() override { return networks_; }

  Task<Result<>> ping() override { return api_.ping(); }
  Task<Result<RuntimeFacts>> describe() override;
  GpuMonitor* gpu_monitor() override { return &gpus_; }
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override;
  Task<Result<Inventory>> take_inventory(bool with_gpu_claims) override;

  Task<Result<std::vector<ContainerFacts>>> list(Labels having) override;
  Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) override;
  Task<Result<Labels>> labels_of(std::string id) override;
  Task<Result<Created>> create_sandbox(SandboxSpec spec) override;
  Task<Result<Created>> create_container(ContainerSpec spec) override;
  Task<Result<>> start(std::string id) override;
  Task<Result<>> stop(std::string id, Duration timeout) override;
  Task<Result<bool>> was_stopped(ContainerFacts exited) override;
  Task<Result<>> remove(std::string id) override;

  Task<Result<Consumption>> consumption(std::string id) override;
  Task<Result<StreamPtr>> dial(ContainerFacts sandbox, std::uint16_t port, DialTarget target) override;
  Task<Result<StreamPtr>> logs(ContainerFacts container, wire::LogOptions options) override;
  Task<Result<Execution>> exec(std::string id, wire::ExecOptions options) override;
  Task<Result<>> resize(std::string session, std::int64_t rows, std::int64_t columns) override;
  Task<Result<std::int64_t>> exit_code(std::string session) override;
  Task<Result<StreamPtr>> attach(std::string id) override;
  Task<Result<>> resize_container(std::string id, std::int64_t rows, std::int64_t columns) override;
  Task<Result<std::string>> read_container_file(std::string id, std::string path) override;
  Task<Result<StreamPtr>> connect_to_docker_api() override { return api_.connect(); }

  /// Creates one of Drover's own short-lived containers, which gets no default limits. Gives its id.
  Task<Result<std::string>> create_helper(std::string name, json::object body);

 private:
  /// Adds the default limits, and fits the body to the engine's version, which may be older than its author's.
  Task<Result<Created>> create(std::string name, std::string platform, json::object body);
  /// A container that cannot be let through is killed, so that it does not wait for ever.
  Task<Result<>> pass_gate(Peek inspection);
  /// The engine shows its defaults only in a container, so the first call after a `describe` makes one and removes it.
  Task<Result<EngineDefaults>> defaults(std::string node);
  /// The uid of the container's replica. Empty if it only has our labels from an image committed from one of ours.
  Task<Result<std::string>> uid_if_ours(std::string name, Peek its_labels, std::string image);

  /// An engine makes and removes containers no faster for being asked more than four at a time.
  RuntimeCapabilities capabilities_{.name = "the Docker Engine", .parallel_changes = 4};
  std::string socket_path_;
  std::string gate_folder_;
  DockerApi api_;
  DockerImages images_;
  DockerVolumes volumes_;
  DockerNetworks networks_;
  Gate gate_;
  GpuMonitor gpus_;
  /// By container id. A container's claim cannot change.
  NameMap<GpuClaim> gpu_claims_;
  /// By image id: the replica whose labels the image carries.
  NameMap<std::string> inherited_uids_;
  /// The folders in which the engine keeps images.
  Strings image_folders_;
  bool can_limit_processes_ = true;
  /// Forgotten by `describe`, since the engine may have been restarted with another configuration.
  std::optional<EngineDefaults> defaults_;
  Semaphore probing_defaults_{1};
};

}  // namespace drover
