#pragma once

#include "base/stream.hpp"
#include "io/job_threads.hpp"
#include "io/tree_archive.hpp"

namespace drover {

// Joins streams of the loop to threads that pack or unpack a tree which they cannot leave.

/// Confines the calling thread, by `confine_thread_to` in the end.
using Confine = std::function<Result<>()>;
Confine confined_to(std::string folder);

/// A tar archive of what is at `path`, under `name`. `not_found` if nothing is there. A failure on the way is the
/// stream's.
Task<Result<StreamPtr>> read_confined_tar(JobThreads& threads, Confine confine, std::string path, std::string name);

/// Reads `tar` to its end, and gives the digest of its plain bytes.
Task<Result<std::string>> write_confined_tar(JobThreads& threads, Confine confine, Stream& tar, std::string folder,
                                             Unpacking how);

/// Writes the stream to a new file, and gives the digest of that. More than `limit` bytes are an error.
Task<Result<std::string>> write_file_from(JobThreads& threads, Stream& source, std::string path, std::int64_t limit);

}  // namespace drover
