#pragma once

#include <functional>

#include "base/task.hpp"
#include "model/object.hpp"

namespace drover {

struct VolumeFolder {
  std::string path;
  Labels labels;
};

/// What a `FolderCopier` needs of a runtime: where its volumes are, and a hold on the containers that write to them.
class VolumeFolders {
 public:
  enum class Frozen : std::uint8_t { left_out, included };

  virtual ~VolumeFolders() = default;

  /// `not_found` if there is no such volume, and `conflict` if its data is not in a folder that the agent can replace.
  virtual Task<Result<VolumeFolder>> folder_of(std::string volume) = 0;
  /// The names of the containers that run on any of the volumes, by their ids.
  virtual Task<Result<NameMap<std::string>>> containers_on(Strings volumes, Frozen frozen) = 0;
  virtual Task<Result<>> freeze(std::string id) = 0;
  /// Fails if the container was not frozen.
  virtual Task<Result<>> thaw(std::string id) = 0;
  /// An action for a `DeadMansSwitch`, which thaws the containers.
  virtual std::function<void()> thawing_of(const Strings& ids) = 0;
};

}  // namespace drover
