#pragma once

#include "agent/runtime/copying/volume_folders.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "agent/runtime/volume_driver.hpp"
#include "io/supervised.hpp"
#include "io/worker.hpp"

namespace drover {

/// Works on the folders of a runtime's plain volumes, with rsync and restic. The agent must be root on its host.
///
/// The volume in which a copy is built has the folders `ready` and `next`. Each is one generation: its `files`,
/// and a `record` that is written only once those are durable. A generation becomes a volume by a rename.
class FolderCopier final : public VolumeCopier {
 public:
  FolderCopier(VolumeDriver& volumes, VolumeFolders& folders) : volumes_(volumes), folders_(folders) {}

  // In copy_passes.cpp.
  Outcome send(wire::DataTask task, Stream& link) override;
  Outcome receive(wire::DataTask task, Stream& link, Progress progress) override;

  Task<Result<>> pause(Strings volumes, Duration limit, Task<Result<>> during) override;
  bool has_frozen(const std::string& container) const override { return frozen_.contains(container); }
  Outcome adopt(wire::DataTask task) override;
  Task<Result<>> put_back(wire::DataTask task) override;

  // In volume_backups.cpp.
  Outcome back_up(wire::DataTask task, DumpSource dump, std::string cache) override;
  Task<Result<>> fetch(wire::DataTask task, std::string cache, Progress progress) override;
  Task<Result<>> read_dump(wire::DataTask task, Stream& into) override;

 private:
  /// The folder of a copy's volume, which no other call works on while this lives.
  struct LockedCopy {
    std::string path;
    std::shared_ptr<FileDescriptor> lock;
  };

  /// Makes the volume if it is missing.
  Task<Result<LockedCopy>> lock_copy(const wire::DataTask& task);
  Task<Result<>> check_unused(std::string volume);
  /// Leaves the volume with no folder. Its contents go to `task.aside`, or are dropped if that has some already.
  Task<Result<>> vacate(const wire::DataTask& task, LockedCopy copy, std::string folder);

  /// Runs `job` on a thread that does nothing else meanwhile, so that a long walk holds up no last pass.
  template <class T>
  Task<Result<T>> blocking(std::function<Result<T>()> job) {
    const auto idle = std::ranges::find(workers_, 1, [](const auto& worker) { return worker.second.use_count(); });
    const auto& [worker, lease] =
        idle != workers_.end() ? *idle : workers_.emplace_back(std::make_unique<Worker>(), std::make_shared<bool>());
    return worker->template run<Result<T>>([job = std::move(job), held = lease] { return job(); });
  }

  VolumeDriver& volumes_;
  VolumeFolders& folders_;
  /// Two pauses of one container would thaw each other.
  Semaphore pausing_{1};
  std::multiset<std::string> frozen_;
  /// Each with a lease, which its job shares.
  std::vector<std::pair<std::unique_ptr<Worker>, std::shared_ptr<bool>>> workers_;
};

/// What is known of one generation of a copy.
struct GenerationRecord {
  std::string generation;
  /// The folder that it was copied from. It equals that in every file whose inode has not changed since `mark`.
  std::string origin;
  Time mark;
  std::int64_t allocated_bytes = 0;
  /// The source's `labels::position`.
  std::string position;

  /// Nothing if the generation is missing or unfinished.
  static std::optional<GenerationRecord> in(const std::string& generation_folder);
  /// Makes the generation's files durable first.
  Result<> write_in(const std::string& generation_folder) const;
  static void describe(Fields<GenerationRecord>& fields);
};

/// Where rsync and restic see the folder that they work on. It is the same on every node, so restic finds the last
/// snapshot to compare with.
inline constexpr std::string_view view_folder = "/run/drover-volume";
Result<FolderView> view_of(std::string folder, bool is_read_only);

}  // namespace drover
