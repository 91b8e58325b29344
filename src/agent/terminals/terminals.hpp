#pragma once

#include <memory>

#include "agent/runtime/runtime.hpp"

namespace drover {

class Terminal;

/// Holds the agent's connections to the main processes of interactive containers, so that clients can come and go
/// without the process noticing. A log cannot stand in for one, since it lacks a line until that ends, and a prompt
/// never does.
class Terminals {
 public:
  Terminals(Loop& loop, Runtime& runtime) : runtime_(runtime), tasks_(loop) {}

  /// Call it before the container starts, so that its first output is kept for the first client.
  Task<Result<>> open(std::string id, bool has_tty);
  /// Answers a request to attach, and serves the tunnel in the frames of `wire::ExecChannel` until either side goes.
  Task<> serve(Result<ContainerFacts> container, wire::ExecOptions options, StreamPtr tunnel);

 private:
  Task<Result<std::shared_ptr<Terminal>>> find_or_open(ContainerFacts container);
  Task<> keep(std::string id, std::shared_ptr<Terminal> terminal);

  Runtime& runtime_;
  /// By container id.
  NameMap<std::shared_ptr<Terminal>> open_;
  Scope tasks_;
};

}  // namespace drover
