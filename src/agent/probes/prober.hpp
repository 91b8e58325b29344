#pragma once

#include <functional>

#include "agent/host.hpp"

namespace drover {

/// Runs the hooks in order in the container with this id, until one fails.
Task<Result<>> run_hooks(Runtime& runtime, const Container& container, const std::vector<LifecycleHook>& hooks,
                         std::string id, ContainerFacts sandbox);

/// Runs a container's `postStart` hooks and its probes for one run of it.
class Prober {
 public:
  struct Target {
    std::string id;
    ContainerFacts sandbox;
    Time started;
    /// The container was ready before the agent restarted, and stays so until a probe says otherwise.
    bool was_ready = false;
    /// Requests are waiting for it.
    bool is_awaited = false;
  };

  Prober(Host& host, const Container& container, Target target, std::function<void()> on_change);

  /// What keeps the container from being ready. Empty if nothing does.
  const std::string& unready() const { return unready_; }
  /// Why the container has to be restarted. Empty if it does not.
  const std::string& fatal() const { return fatal_; }

 private:
  Task<> run(Container container);
  Task<> watch_readiness(const Probe& probe, const Container& container);
  Task<> watch_liveness(const Probe& probe, const Container& container);
  Task<> initial_delay(const Probe& probe) const;
  /// Tries until the probe has passed or failed often enough in a row. Gives the last failure, if it is that.
  Task<Result<>> verdict(const Probe& probe, const Container& container, bool eager);
  void set(std::string& field, std::string words);

  Host& host_;
  Target target_;
  std::function<void()> on_change_;
  std::string unready_;
  std::string fatal_;
  Scope scope_;
};

}  // namespace drover
