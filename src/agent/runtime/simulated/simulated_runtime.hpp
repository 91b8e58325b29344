#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// The runtime of one simulated node, and its own store and drivers. Its containers are records that run nothing: every
/// image is there, and an init container has exited 0 as soon as it has started.
class SimulatedRuntime : public Runtime, public ImageStore, public VolumeDriver, public NetworkDriver {
 public:
  explicit SimulatedRuntime(Loop& loop, GpuFacts gpus = {}) : loop_(loop), gpus_(std::move(gpus)) {}

  const RuntimeCapabilities& capabilities() const override;
  ImageStore& images() override { return *this; }
  VolumeDriver& volumes() override { return *this; }
  NetworkDriver& networks() override { return *this; }

  Task<Result<>> ping() override { co_return {}; }
  Task<Result<RuntimeFacts>> describe() override;
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override;
  Task<Result<Inventory>> take_inventory(bool with_gpu_claims) override;

  Task<Result<std::vector<ContainerFacts>>> list(Labels having) override;
  Task<Result<std::optional<ContainerFacts>>> inspect(std::string name) override;
  Task<Result<Created>> create_sandbox(SandboxSpec spec) override;
  Task<Result<Created>> create_container(ContainerSpec spec) override;
  Task<Result<>> start(std::string id) override;
  Task<Result<>> stop(std::string id, Duration timeout) override;
  Task<Result<bool>> was_stopped(ContainerFacts /*exited*/) override { co_return true; }
  Task<Result<>> remove(std::string id) override;

  Task<Result<std::optional<ImageConfig>>> config_of(std::string /*image*/) override {
    co_return ImageConfig{.user = "1000"};
  }
  Task<Result<std::optional<ImageFacts>>> inspect_image(std::string /*image*/) override { co_return std::nullopt; }
  Task<Result<Strings>> image_ids() override { co_return Strings(); }
  Task<Result<>> pull(std::string /*image*/, std::optional<RegistryLogin> /*login*/, Progress /*progress*/) override {
    co_return {};
  }
  Task<Result<>> tag_image(std::string /*image*/, std::string /*tag*/) override { co_return {}; }
  Task<Result<>> untag_image(std::string /*tag*/) override { co_return {}; }
  Task<Result<>> remove_image(std::string /*name*/) override { co_return {}; }

  Task<Result<std::string>> create_volume(VolumeSpec spec, Labels labels) override;
  Task<Result<std::vector<VolumeFacts>>> list_volumes(Labels having) override;
  Task<Result<>> remove_volume(std::string name) override;
  Task<Result<std::unique_ptr<OpenVolume>>> open_volume(VolumeLease lease) override;
  Task<Result<bool>> break_lease(std::string /*name*/) override { co_return false; }
  Task<Result<MountSpec>> mount_sub_path(SubPath part) override;
  Task<Result<>> restore_sub_path(std::string /*id*/, SubPath /*part*/) override { co_return {}; }
  Task<Result<Strings>> confine_host_paths(ConfinedPaths paths) override;
  Task<Result<bool>> restore_host_paths(std::string /*id*/, ConfinedPaths /*paths*/) override { co_return false; }
  Result<> release_mounts(std::string_view /*uid*/) override { return {}; }

  Task<Result<>> create_network(wire::NetworkOrders /*network*/, Labels /*labels*/) override { co_return {}; }
  Task<Result<>> remove_network(std::string /*name*/, std::string /*uid*/) override { co_return {}; }

  // These need a process, a file or a kernel, so they fail and say why.
  Task<Result<Labels>> labels_of(std::string /*id*/) override { co_return runs_nothing(); }
  Task<Result<Consumption>> consumption(std::string /*id*/) override { co_return runs_nothing(); }
  Task<Result<StreamPtr>> dial(ContainerFacts /*sandbox*/, std::uint16_t /*port*/, DialTarget /*target*/) override {
    co_return runs_nothing();
  }
  Task<Result<StreamPtr>> logs(ContainerFacts /*container*/, wire::LogOptions /*options*/) override {
    co_return runs_nothing();
  }
  Task<Result<Execution>> exec(std::string /*id*/, wire::ExecOptions /*options*/) override { co_return runs_nothing(); }
  Task<Result<>> resize(std::string /*session*/, std::int64_t /*rows*/, std::int64_t /*columns*/) override {
    co_return runs_nothing();
  }
  Task<Result<std::int64_t>> exit_code(std::string /*session*/) override { co_return runs_nothing(); }
  Task<Result<StreamPtr>> attach(std::string /*id*/) override {
    co_return fail(Code::not_allowed, "a simulated node runs no processes");
  }
  Task<Result<>> resize_container(std::string /*id*/, std::int64_t /*rows*/, std::int64_t /*columns*/) override {
    co_return {};
  }
  Task<Result<std::string>> read_container_file(std::string /*id*/, std::string /*path*/) override {
    co_return fail(Code::not_found, "a simulated container has no files");
  }
  Task<Result<StreamPtr>> connect_to_docker_api() override { co_return runs_nothing(); }
  Task<Result<StreamPtr>> save_image(std::string /*image*/) override { co_return runs_nothing(); }
  Task<Result<>> load_image(Stream& /*saved*/) override { co_return runs_nothing(); }
  Task<Result<>> erase_files(VolumeLease /*lease*/, Strings /*paths*/) override { co_return runs_nothing(); }
  Task<Result<>> ensure_bridge(BridgeSpec /*bridge*/) override { co_return runs_nothing(); }
  Task<Result<bool>> set_aliases(Labels /*having*/, std::string /*network*/, Strings /*aliases*/) override {
    co_return runs_nothing();
  }
  Task<Result<bool>> rejoin_own_networks(std::string /*id*/) override { co_return runs_nothing(); }

 protected:
  /// Kept small, since there may be 100,000.
  struct SimulatedContainer {
    std::string uid;
    std::uint32_t number = 0;
    std::int16_t exit_code = 0;
    RunState state = RunState::created;
    bool is_init = false;
    Time started;
    Time finished;
    Boxed<std::string> sandbox_id;
  };

  static ContainerFacts facts_of(std::string_view name, const SimulatedContainer& container);

  /// An id is the container's name, a dot and a number.
  SimulatedContainer* find_by_id(std::string_view id);
  void finish(SimulatedContainer& container, std::int16_t code);

  Loop& loop_;
  GpuFacts gpus_;
  NameMap<SimulatedContainer> containers_;
  NameMap<Labels> volumes_;

 private:
  class EmptyVolume;

  static Failure runs_nothing();

  std::uint32_t made_ = 0;
};

}  // namespace drover
