#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/runtime.hpp"

namespace drover {

class DockerNetworks final : public NetworkDriver {
 public:
  DockerNetworks(Runtime& runtime, DockerApi& api) : runtime_(runtime), api_(api) {}

  Task<Result<>> create_network(wire::NetworkOrders network, Labels labels) override;
  Task<Result<>> remove_network(std::string name, std::string uid) override;
  Task<Result<>> ensure_bridge(BridgeSpec bridge) override;
  Task<Result<bool>> set_aliases(Labels having, std::string network, Strings aliases) override;
  Task<Result<bool>> rejoin_own_networks(std::string id) override;

 private:
  /// Like `create_network`, but if the engine's network of that name has `former_uid`, its running containers move to
  /// the new one with their addresses.
  Task<Result<>> replace_network(std::string former_uid, wire::NetworkOrders network, Labels labels);

  Runtime& runtime_;
  DockerApi& api_;
  Semaphore network_changes_{1};
};

}  // namespace drover
