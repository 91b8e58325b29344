#pragma once

#include "base/result.hpp"
#include "base/task.hpp"

namespace drover {

/// A program that has put itself in the background, and so outlives us. It is known by the file that it wrote its pid
/// to, whose path must be among its arguments.
class Daemon {
 public:
  explicit Daemon(std::string pid_file) : pid_file_(std::move(pid_file)) {}

  const std::string& pid_file() const { return pid_file_; }
  /// The daemon's pid. Returns nothing once it has ended, even if another process has that number by now.
  std::optional<int> pid() const;
  void signal(int number) const;

 private:
  std::string pid_file_;
};

/// The processes that have this text among their arguments.
std::vector<int> processes_with_argument(std::string_view text);
/// Waits for a process to exit. The process need not be our child.
Task<> until_exit(int pid);

}  // namespace drover
