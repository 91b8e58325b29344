#pragma once

#include "agent/runtime/native/console.hpp"
#include "agent/runtime/native/log_files.hpp"
#include "agent/runtime/native/record.hpp"
#include "agent/runtime/runtime.hpp"

namespace drover {

/// One run of a container, from a start to an exit. Its folder is the record of it, since it may end while no agent
/// runs.
struct ContainerRun {
  /// From 1 on. 0 for a container that has never been started.
  std::int64_t number = 0;
  std::int32_t pid = 0;
  Time started;
  Time finished;
  std::optional<std::int64_t> exit_code;
  bool is_out_of_memory = false;
  bool is_from_earlier_boot = false;
  bool is_frozen = false;
  Health health = Health::unchecked;
};

struct NativeContainer {
  std::shared_ptr<const ContainerRecord> record;
  std::string folder;
  /// The latest.
  ContainerRun run;
  bool is_starting = false;
  bool is_removed = false;
  /// Notified when any of those three changes.
  Signal changed;
  /// Held through a start or a removal.
  Semaphore one_change{1};
  /// Those that wait for its next start.
  std::vector<std::weak_ptr<ConsoleLink>> consoles;

  bool is_running() const { return run.number > 0 && !run.exit_code; }
  /// Each run has a name of its own for the OCI runtime, so that it need not wait until the last is cleared away.
  std::string run_id(std::int64_t number) const { return fmt::format("{}-{}", record->id, number); }
  std::string run_id() const { return run_id(run.number); }
  std::string run_folder(std::int64_t number) const { return fmt::format("{}/run-{}", folder, number); }
  std::string run_file(std::string_view name) const { return qualified(run_folder(run.number), name); }
  LogFiles log_files() const { return {folder, record->host_config()["LogConfig"]}; }
  ContainerFacts facts() const;
  /// For an event about it.
  Labels attributes() const;

  /// Marks the run as begun, just before its command is let go.
  Result<> note_start(std::int64_t number, Time now) const;
  /// Reads the latest run that has begun from its folder. Gives the numbers of any others.
  std::vector<std::int64_t> load_run();
  /// Does nothing if it does not run.
  void send_signal(int number) const;
};
using NativeContainerPtr = std::shared_ptr<NativeContainer>;

/// Reads `TERM`, `SIGTERM`, `15` and `RTMIN+3`.
Result<int> parse_signal(std::string_view name);

}  // namespace drover
