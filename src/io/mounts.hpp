#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "base/result.hpp"

namespace drover {

/// These act in the mount namespace of the process that listens on the Unix socket, or with an empty `socket` in
/// our own. They need root.

/// Runs `work` there.
Result<> in_mounts_of_listener(const std::string& socket, const std::function<Result<>()>& work);

/// Bind-mounts `path`, which is below `root`, at `target`, in place of what was mounted there. No link in `path` can
/// lead out of `root`, even one that is made meanwhile.
Result<> bind_beneath(const std::string& socket, const std::string& root, const std::string& path,
                      const std::string& target);

/// Unmounts and removes each entry of the folder, and then the folder. It never removes what was mounted.
Result<> unbind_all_in(const std::string& socket, const std::string& folder);

enum class IfMissing : std::uint8_t { fail, make_folder };

/// The ids with which the steps of a path below `folder` are opened and made, so that the folders' modes count.
struct OpenAs {
  std::string folder;
  uid_t uid = 0;
  gid_t gid = 0;
};

/// In the caller's mount namespace: bind-mounts the absolute `path`, with the mounts below it, at `target`. It fails if
/// any step of `path` is a link, even one that is made meanwhile. Once the mounts are lost, `target` does not exist.
/// With `open_as`, the calling thread loses its supplementary groups.
Result<> bind_without_links(const std::string& path, IfMissing choice, const std::string& target,
                            const std::optional<OpenAs>& open_as);

}  // namespace drover
