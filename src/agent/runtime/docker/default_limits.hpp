#pragma once

#include "base/json.hpp"

namespace drover {

/// What an engine's own configuration gives to a container that says nothing.
struct EngineDefaults {
  std::string log_driver;
  NameMap<std::string> log_options;
  /// Its `nproc` ulimit. 0 if it sets none, and negative for no limit.
  std::int64_t processes = 0;
  /// False on a kernel without the pids cgroup.
  bool can_limit_processes = true;
};

/// Gives a create body a process limit and rotated logs, where neither it nor the engine's configuration has a say.
void add_default_limits(const EngineDefaults& engine, json::object& body);

}  // namespace drover
