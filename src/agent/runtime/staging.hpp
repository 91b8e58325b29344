#pragma once

#include "agent/runtime/volume_driver.hpp"
#include "io/worker.hpp"

namespace drover {

/// A runtime follows the links in a mount's source, at each start, and a container can put one wherever it may write.
/// So the agent follows them itself, checks where they lead, and binds what it found at a path that no container can
/// change, as a kubelet does.
class MountStaging {
 public:
  /// The binds are made among the mounts of the engine behind `socket`, or with none among the agent's own.
  explicit MountStaging(std::string socket = {}) : socket_(std::move(socket)) {}

  /// As `VolumeDriver::confine_host_paths`. `in_use` are the staged sources of a container that exists.
  Task<Result<Strings>> confine(ConfinedPaths paths, std::optional<Strings> in_use = std::nullopt);
  /// Checks and binds them anew for a container that was made with these sources of mounts.
  Task<Result<>> restore(ConfinedPaths paths, Strings sources);
  /// Binds a part of a volume at `staging_path_of` it.
  Result<> stage(const std::string& volume_folder, const SubPath& part) const;
  Result<> release(std::string_view uid) const;

 private:
  std::string socket_;
  /// A host path may be on a network file system that hangs. Null until one is confined.
  std::unique_ptr<Worker> worker_;
};

std::string host_path_staging_folder(std::string_view uid);
std::string staging_path_of(const SubPath& part);

}  // namespace drover
