#pragma once

#include "agent/runtime/gpu_monitor.hpp"
#include "agent/runtime/native/containers.hpp"
#include "agent/runtime/native/images/native_images.hpp"
#include "agent/runtime/native/native_volumes.hpp"

namespace drover {

struct NativeOptions {
  /// Absolute.
  std::string folder;
  RegistryAccess registries;
  /// What the node's network needs. Without that, no container would have one.
  Strings needed_programs;
};

/// Runs containers with crun or runc, and conmon, so that a node needs no Docker. It takes root. Its one network is the
/// node's bridge.
class NativeRuntime final : public Runtime, NetworkDriver {
 public:
  /// Takes the folder for itself, and finds the containers, images and volumes that are in it.
  static Result<std::unique_ptr<NativeRuntime>> open(Loop& loop, NativeOptions options);
  NativeRuntime(Loop& loop, NativeOptions options, FileDescriptor lock);

  const RuntimeCapabilities& capabilities() const override { return capabilities_; }
  NativeImages& images() override { return images_; }
  NativeVolumes& volumes() override { return volumes_; }
  NetworkDriver& networks() override { return *this; }
  NativeContainers& containers() { return containers_; }
  NativeContext& context() { return context_; }

  Task<Result<>> ping() override { co_return {}; }
  Task<Result<RuntimeFacts>> describe() override;
  GpuMonitor* gpu_monitor() override { return &gpus_; }
  Task<Result<std::unique_ptr<EventFeed>>> subscribe() override { co_return context_.events.subscribe(); }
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
  Task<Result<std::int64_t>> exit_code(std::string session) override {
    return containers_.sessions().exit_code(std::move(session));
  }
  Task<Result<StreamPtr>> attach(std::string id) override;
  Task<Result<>> resize_container(std::string id, std::int64_t rows, std::int64_t columns) override;
  Task<Result<std::string>> read_container_file(std::string id, std::string path) override;
  Task<Result<StreamPtr>> connect_to_docker_api() override;

 private:
  Task<Result<>> create_network(wire::NetworkOrders network, Labels labels) override;
  Task<Result<>> remove_network(std::string /*name*/, std::string /*uid*/) override { co_return {}; }
  Task<Result<>> ensure_bridge(BridgeSpec bridge) override;
  Task<Result<bool>> set_aliases(Labels /*having*/, std::string /*network*/, Strings /*aliases*/) override {
    co_return false;
  }
  Task<Result<bool>> rejoin_own_networks(std::string /*id*/) override { co_return false; }

  /// `sandbox` is null for a container that joins one.
  Task<Result<Created>> create(ContainerRecord record, const SandboxSpec* sandbox);
  Task<> keep_loading_incoming();

  RuntimeCapabilities capabilities_;
  Strings needed_programs_;
  FileDescriptor lock_;
  NativeContext context_;
  NativeImages images_;
  NativeVolumes volumes_;
  NativeContainers containers_;
  GpuMonitor gpus_;
  /// Unset until the first `describe` has loaded the archives that were waiting.
  std::unique_ptr<FolderWatch> incoming_;
  std::shared_ptr<class NativeApi> api_;
  Scope tasks_;
};

}  // namespace drover
