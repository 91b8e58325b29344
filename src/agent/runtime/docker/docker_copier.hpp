#pragma once

#include "agent/runtime/docker/docker_api.hpp"
#include "agent/runtime/volume_copier.hpp"
#include "agent/runtime/volume_driver.hpp"
#include "io/supervised.hpp"
#include "io/worker.hpp"

namespace drover {

/// Works on the folders of an engine's `local` volumes, with rsync and restic. The agent must be root on its host.
///
/// The Docker volume in which a copy is built has the folders `ready` and `next`. Each is one generation: its `files`,
/// and a `record` that is written only once those are durable. A generation becomes a volume by a rename.
class DockerCopier final : public VolumeCopier {
 public:
  DockerCopier(VolumeDriver& volumes, DockerApi& api, std::string socket_path)
      : volumes_(volumes), api_(api), socket_path_(std::move(socket_path)) {}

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
  struct VolumeFolder {
    std::string path;
    Labels labels;
  };

  /// The folder of a copy's Docker volume, which no other call works on while this lives.
  struct LockedCopy {
    std::string path;
    std::shared_ptr<FileDescriptor> lock;
  };

  /// `not_found` if the engine has no such volume.
  Task<Result<VolumeFolder>> folder_of(std::string volume);
  /// Makes the Docker volume if it is missing.
  Task<Result<LockedCopy>> lock_copy(const wire::DataTask& task);
  /// The names of the containers that run on any of the volumes, by their ids.
  Task<Result<NameMap<std::string>>> containers_on(Strings volumes, Strings states);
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
  DockerApi& api_;
  std::string socket_path_;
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
