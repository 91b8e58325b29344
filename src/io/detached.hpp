#pragma once

#include <sys/wait.h>

#include <system_error>
#include <thread>

namespace drover {

/// Runs the job on a thread of its own. False if a limit on tasks or on memory leaves no room for one.
template <class Job>
bool try_detached(Job job) {
  try {
    std::thread(std::move(job)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

/// For a child that has been killed. Where no thread can be had it waits here, which is better than ending the server.
inline void reap_in_background(pid_t pid) {
  const auto reap = [pid] { ::waitpid(pid, nullptr, 0); };
  if (!try_detached(reap)) reap();
}

}  // namespace drover
