#pragma once

#include <functional>

#include "base/task.hpp"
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
  using Tell = std::function<void(std::int64_t receipt)>;

  virtual ~HostNetwork() = default;

  /// Call it whenever the engine has answered. The first time settles the mode.
  virtual void begin() {}
  virtual NodeNetwork status() const = 0;
  virtual void take(wire::Directory news) = 0;
  /// For when no server answers.
  virtual void start_from_saved() {}
  virtual void note_container_event() {}

  /// Waits until a container of the replica would find its names and its routes in place.
  virtual Task<Result<>> prepare(const AssignmentContext& /*errand*/) { co_return {}; }
  /// Puts a container that is about to be created on the network.
  virtual Result<> join(const AssignmentContext& /*errand*/, json::object& /*body*/) { return {}; }
  /// For a container that cannot start because a prune has taken its network. Gives whether to try again.
  virtual Task<bool> mend(std::string /*container*/) { co_return false; }
  virtual Task<Result<ProxyCounts>> count_requests() { co_return fail(Code::failed, "it runs no proxy"); }
};

/// That of a simulated node. It is sent all that a real one would be, and sets nothing up.
class PretendNetwork final : public HostNetwork {
 public:
  explicit PretendNetwork(Tell tell) : tell_(std::move(tell)) {}
  static std::unique_ptr<HostNetwork> make(Host& /*host*/, Tell tell) {
    return std::make_unique<PretendNetwork>(std::move(tell));
  }

  NodeNetwork status() const override { return {NetworkMode::routed}; }
  void take(wire::Directory news) override { tell_(news.receipt); }

 private:
  Tell tell_;
};

}  // namespace drover
