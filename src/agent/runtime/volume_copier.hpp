#pragma once

#include "base/waiting.hpp"
#include "wire/data_tasks.hpp"

namespace drover {

/// Copies, saves and swaps the data of one runtime's volumes. `wire::DataAction` says what each call does.
/// A call whose task is destroyed ends its programs, and leaves what the same call can go on from.
class VolumeCopier {
 public:
  using Outcome = Task<Result<wire::DataOutcome>>;
  using Progress = std::function<void(std::int64_t copied_bytes, std::int64_t total_bytes)>;
  /// Writes a dump to the stream, and succeeds only if it is whole.
  using DumpSource = std::function<Task<Result<>>(Stream&)>;

  virtual ~VolumeCopier() = default;

  /// `link` leads to the other node's call.
  virtual Outcome send(wire::DataTask task, Stream& link) = 0;
  virtual Outcome receive(wire::DataTask task, Stream& link, Progress progress) = 0;
  /// Keeps the containers frozen while `during` runs, and thaws them even if the agent is killed.
  virtual Task<Result<>> pause(Strings volumes, Duration limit, Task<Result<>> during) = 0;
  /// Whether `pause` holds the container with this id.
  virtual bool has_frozen(const std::string& /*container*/) const { return false; }
  /// Also does `set_aside`, for a task with no generation.
  virtual Outcome adopt(wire::DataTask task) = 0;
  virtual Task<Result<>> put_back(wire::DataTask task) = 0;

  /// `dump` is empty for the volume's files. `cache` is a folder, or empty.
  virtual Outcome back_up(wire::DataTask task, DumpSource dump, std::string cache) = 0;
  virtual Task<Result<>> fetch(wire::DataTask task, std::string cache, Progress progress) = 0;
  /// Writes the dump that `fetch` has got.
  virtual Task<Result<>> read_dump(wire::DataTask task, Stream& into) = 0;
};

}  // namespace drover
