#pragma once

#include "agent/runtime/native/filter_cache.hpp"
#include "base/stream.hpp"
#include "io/files.hpp"

namespace drover {

/// What conmon is to start and watch: a container, or a further command in one.
struct Monitored {
  /// The OCI runtime's name for the container.
  std::string run_id;
  /// Holds its `config.json`, or the command's `process.json`. conmon leaves its files here: `pid`, `monitor-pid`, the
  /// socket `attach`, the pipe `ctl`, and at the end `exit` and perhaps `oom`.
  std::string folder;
  bool has_terminal = false;
  bool has_input = false;
  /// The input stays open when whoever has attached finishes writing.
  bool keeps_input_open = false;
  /// Empty to keep no log. At `log_bytes`, conmon puts a new file in its place.
  std::string log;
  std::int64_t log_bytes = 0;
};

/// Runs crun or runc, and conmon, which stays as the parent of each process, so that the agent need not. The calls
/// block.
class OciPrograms {
 public:
  /// `state` is the folder for the OCI runtime's own records. The error names what is not installed.
  static Result<OciPrograms> find(std::string state);

  /// The path of crun or runc.
  const std::string& runtime() const { return runtime_; }

  /// Sets the container up by that configuration, short of running its command, and gives the id of its first process.
  /// The calling thread's mounts are the container's to start from, and last as long as it runs.
  Result<int> create(const Monitored& container, json::object spec) const;
  Result<> start(const std::string& run_id) const;
  bool awaits_start(std::string_view run_id) const;
  /// Kills what is left of the container. conmon does so itself when the first process exits.
  void destroy(const std::string& run_id) const;
  /// Forgets a container from before a reboot, whose process ids now mean others.
  void forget(std::string_view run_id) const;
  /// Starts the command, and gives a socket that is attached to it from its first byte.
  Result<FileDescriptor> exec(const Monitored& command) const;

 private:
  bool is_crun() const { return runtime_.ends_with("/crun"); }
  Strings conmon_words(const Monitored& process) const;
  Result<> run_runtime(const Strings& arguments) const;

  std::string runtime_;
  std::string conmon_;
  std::string state_;
  std::shared_ptr<FilterCache> filters_ = std::make_shared<FilterCache>();
};

/// A socket that does not block, to the input and output of what the conmon of this folder watches.
Result<FileDescriptor> connect_to_conmon(const std::string& folder);
Result<> resize_terminal_in(const std::string& folder, std::int64_t rows, std::int64_t columns);
/// The number in one of conmon's files.
std::optional<std::int64_t> number_in_file(const std::string& path);
/// Waits for conmon to note the exit code of a process that has ended. Nothing if conmon has gone without doing so.
Task<std::optional<std::int64_t>> await_exit_code(std::string folder);

}  // namespace drover
