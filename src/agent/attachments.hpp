#pragma once

#include "agent/engine.hpp"

namespace drover {

/// Answers a request for a container's log or for a command in it, and serves the tunnel to its end.
Task<> serve_attachment(Engine& engine, Result<ContainerFacts> container, wire::Attach request, StreamPtr tunnel);

}  // namespace drover
