#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "io/event_loop.hpp"

namespace drover {

/// Turns signals into something that a task can wait for. Make it before any thread, which then inherits the mask.
class Signals {
 public:
  Signals(Loop& loop, std::initializer_list<int> numbers);
  Task<> next();

 private:
  Pollable source_;
};

/// Blocks all signals on a helper thread, so that they go to the other threads.
void block_all_signals();

/// Returns nothing if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);
std::string host_name();

struct OwnUsage {
  double cpu_seconds = 0;
  std::int64_t resident_bytes = 0;
  std::int64_t open_files = 0;
};
OwnUsage own_usage();

/// Tells systemd, if that started us, that we are serving.
void announce_readiness();
/// Each container, probe and client takes a descriptor, and the usual soft limit is only 1,024.
void raise_open_file_limit();

}  // namespace drover
