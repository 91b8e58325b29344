#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/runtime.hpp"
#include "io/worker.hpp"

namespace drover {

/// Gives containers their network in the engine's place. Most of an engine's start is its own networking: it runs
/// itself twice more and iptables several times.
///
/// Such a container is created with the engine's networking off, and with the pause program as its init. That waits
/// until the agent has wired the container, and then becomes the real command, with pid 1.
class Gate {
 public:
  explicit Gate(DockerApi& api) : api_(api) {}

  /// Decides from the engine's `/info` whether the gate works there. It keeps its files in `folder`, at which the
  /// engine must see them too. With no folder, every container gets the engine's networking.
  void set_up(const std::string& folder, const std::string& engine_socket, Peek info);

  /// Changes a create body so that its container waits at the gate, unless it needs the engine's networking.
  Task<Result<>> add_to(json::object& body, const SandboxSpec& sandbox);
  /// Gives a container that is to join a sandbox the /etc/hosts of that.
  Task<Result<>> share_hosts(json::object& body, std::string sandbox_id);

  /// Nothing unless the engine's description is of a container that waits at the gate at each start.
  static std::optional<Wiring> wiring_of(Peek inspection);
  /// Wires the container and lets its command run, unless that has been done in its present run. Anyone may have
  /// started it, so call this whenever it is seen running. Fails if its command cannot be run.
  Task<Result<>> let_through(Peek inspection);
  void forget(const std::string& id) { passed_.erase(id); }

 private:
  struct Passage {
    std::string started;
    Semaphore one_at_a_time{1};
    std::optional<Result<>> outcome;
  };

  Task<Result<>> open_for(Peek inspection, Wiring wiring);

  DockerApi& api_;
  /// Empty if the gate is not used.
  std::string folder_;
  /// By container id, for its latest run.
  NameMap<std::shared_ptr<Passage>> passed_;
  /// Null until a container is wired.
  std::unique_ptr<Worker> worker_;
};

}  // namespace drover
