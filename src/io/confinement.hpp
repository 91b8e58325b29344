#pragma once

#include "io/files.hpp"

namespace drover {

// For work on files that a container or an image controls. The first two take root, and change the calling thread for
// good, so they belong in a job of `JobThreads`.

/// Gives the thread, and the programs that it starts, mounts of their own. The host's new mounts still show there.
Result<> detach_thread_from_host_mounts();

/// Makes `folder` the thread's root, where no device can be opened and no library loaded. No name and no link then
/// leads outside it.
Result<> confine_thread_to(const std::string& folder);

/// Opens `path` as if `root` were the root folder. `not_found` if nothing is there.
Result<FileDescriptor> open_in_root(const std::string& root, const std::string& path, int flags);
/// The same, for reading what must be a plain file.
Result<FileDescriptor> open_file_in_root(const std::string& root, const std::string& path);
Result<std::string> read_file_in_root(const std::string& root, const std::string& path, std::size_t limit);

/// A path that stands for what is open, whatever happens to its name.
std::string path_of_descriptor(const FileDescriptor& opened);

}  // namespace drover
