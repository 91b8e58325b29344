#pragma once

#include "agent/host.hpp"

namespace drover {

/// Gives a create body a process limit and rotated logs, where neither it nor the engine's configuration has a say.
void add_default_limits(const EngineDefaults& engine, json::object& body);
/// The same, with what the node's engine is configured to do.
Task<Result<>> add_default_limits(Host& host, json::object& body);

/// Holds a container to the memory that its namespace is charged for it. `cap` is `Assignment::memory_cap`.
void hold_to_memory_charge(const Container& container, std::int64_t cap, json::object& body);

}  // namespace drover
