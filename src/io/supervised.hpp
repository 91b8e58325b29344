#pragma once

#include <sys/types.h>

#include "base/stream.hpp"
#include "base/waiting.hpp"
#include "io/files.hpp"

namespace drover {

/// A folder as a program is to see it: at another path, in a mount namespace of its own, where no link is followed and
/// no device opens. So whoever writes to the folder meanwhile cannot lead the program outside it. This needs root.
struct FolderView {
  std::string folder;
  /// An existing folder. The program starts in the one above it.
  std::string mount_point;
  bool is_read_only = false;
};

struct ProgramSpec {
  Strings words;
  /// Over our environment, from which the settings of restic, rsync, etcd and S3 are left out.
  NameMap<std::string> variables;
  std::optional<FolderView> view;
  /// It inherits this one, and so holds the lock on it until its last process has gone.
  int lock = -1;
  /// It inherits this one as `link_descriptor`.
  int link = -1;
  /// Its input ends only by `finish_writing`, and not by our death, which it could take for the end of the data.
  bool keeps_input_open = false;
};

/// A program that works for us and never outlives us. Destroying the object interrupts it and its children.
class SupervisedProgram {
 public:
  static constexpr int link_descriptor = 9;

  static Result<std::unique_ptr<SupervisedProgram>> start(Loop& loop, ProgramSpec spec);
  SupervisedProgram(Loop& loop, pid_t pid, StreamPtr stdio, StreamPtr errors);
  SupervisedProgram(const SupervisedProgram&) = delete;
  SupervisedProgram& operator=(const SupervisedProgram&) = delete;
  ~SupervisedProgram();

  /// Its standard input and output.
  Stream& stdio() { return *stdio_; }
  /// Gives each line of its output to `on_line`, and then waits as `wait` does. A carriage return ends a line too.
  Task<int> follow(std::function<void(std::string_view)> on_line);
  /// Gives its exit code, or 128 and the number of the signal that ended it.
  Task<int> wait();
  /// Asks it to end, and kills it if it has not after `patience`.
  Task<> stop(Duration patience);
  /// The last 64 KiB of its standard error.
  const std::string& errors() const { return errors_; }
  /// The end of that, on one line.
  std::string last_words() const;

 private:
  Task<> collect_errors(StreamPtr source);

  pid_t pid_;
  std::optional<int> exit_code_;
  StreamPtr stdio_;
  std::string errors_;
  bool has_all_errors_ = false;
  Signal errors_ended_;
  Scope tasks_;
};

/// Runs an action once this object or this process has gone, or `limit` has passed. A process of its own does that, so
/// it works after `kill -9`. That process is a fork, so the action may only make system calls.
class DeadMansSwitch {
 public:
  static Result<std::unique_ptr<DeadMansSwitch>> arm(const std::function<void()>& action, Duration limit);
  DeadMansSwitch(pid_t pid, FileDescriptor lifeline) : pid_(pid), lifeline_(std::move(lifeline)) {}
  DeadMansSwitch(const DeadMansSwitch&) = delete;
  DeadMansSwitch& operator=(const DeadMansSwitch&) = delete;
  ~DeadMansSwitch();

  void disarm() const;

 private:
  pid_t pid_;
  FileDescriptor lifeline_;
};

}  // namespace drover
