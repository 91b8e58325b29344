#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// Tries a probe or a hook once, with no time limit, on the container with this id. The error is `unavailable` only if
/// the runtime could not be asked.
Task<Result<>> run_check(Runtime& runtime, std::string id, ContainerFacts sandbox, Probe probe, std::uint16_t port);

}  // namespace drover
