#pragma once

#include <functional>

#include "agent/runtime/specs.hpp"
#include "base/task.hpp"
#include "base/waiting.hpp"
#include "model/node.hpp"
#include "wire/directory.hpp"

namespace drover {

struct AssignmentContext;
struct Host;

/// What a proxy has counted for the routes of one Service: requests, or for a TCP route, connections.
struct RouteCounts {
  std::int64_t total = 0;
  std::int64_t open = 0;
};
/// By `namespace/name`.
using ProxyCounts = NameMap<RouteCounts>;

/// A node's part in the cluster's network. What it has set up goes on working when it is destroyed.
class HostNetwork {
 public:
  /// Called when its status may have changed, with the receipt of what it has acted on, or 0.
  using OnChange = std::function<void(std::int64_t receipt)>;

  virtual ~HostNetwork() = default;

  /// Call it whenever the engine has answered. The first time settles the mode.
  virtual void begin() {}
  virtual NodeNetwork status() const = 0;
  void take(wire::Directory delta) {
    if (delta.complete) versions_.clear();
    wire::take_versions(versions_, delta.versions);
    act_on(std::move(delta));
  }
  /// Of all that it has been given.
  const wire::PartVersions& directory_versions() const { return versions_; }
  /// For when no server answers.
  virtual void start_from_saved() {}
  virtual void note_container_event() {}
  /// One of the agent's own networks has gone from the runtime, as by `docker network prune`.
  virtual void note_lost_network() {}

  /// Waits until a container of the replica would find its names and its routes in place.
  virtual Task<Result<>> prepare(const AssignmentContext& /*context*/) { co_return {}; }
  /// Fills in the interface, the aliases and the name server of a sandbox that is about to be created.
  virtual Result<> join(const AssignmentContext& /*context*/, SandboxSpec& /*sandbox*/) { return {}; }
  /// Writes the file that the replica's containers are to mount as /etc/resolv.conf, and gives its path. Nothing if
  /// they are to keep the runtime's.
  virtual Result<std::optional<std::string>> cluster_resolv_conf(const AssignmentContext& /*context*/) {
    return std::nullopt;
  }
  /// The same for a file that says what the runtime's own would. Nothing if no container here is given another.
  virtual Result<std::optional<std::string>> default_resolv_conf(bool /*is_on_host_network*/) { return std::nullopt; }
  /// For a container that cannot start because a prune has taken its network. Gives whether to try again.
  virtual Task<bool> mend(std::string /*container*/) { co_return false; }
  virtual Task<Result<ProxyCounts>> count_requests() { co_return fail(Code::failed, "it runs no proxy"); }
  /// Whether the replica is the one that a sleeping Service's requests would be waiting for.
  virtual bool is_awaited(const std::string& /*uid*/) const { return false; }
  /// Until the proxy holds a request for which a Service has no replica.
  virtual Task<> until_request_waits() { return forever(); }

 private:
  virtual void act_on(wire::Directory delta) = 0;

  wire::PartVersions versions_;
};

/// The network of a simulated node. It is sent all that a real one would be, and sets nothing up.
class SimulatedNetwork final : public HostNetwork {
 public:
  explicit SimulatedNetwork(OnChange on_change) : on_change_(std::move(on_change)) {}
  static std::unique_ptr<HostNetwork> make(Host& /*host*/, OnChange on_change) {
    return std::make_unique<SimulatedNetwork>(std::move(on_change));
  }

  NodeNetwork status() const override { return {NetworkMode::routed}; }

 private:
  void act_on(wire::Directory delta) override { on_change_(delta.receipt); }

  OnChange on_change_;
};

}  // namespace drover
