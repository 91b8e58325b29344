#pragma once

#include "base/result.hpp"
#include "base/task.hpp"
#include "base/text.hpp"
#include "io/job_threads.hpp"

namespace drover {

/// Refuses options that Docker's `local` driver would.
Result<> check_volume_options(const NameMap<std::string>& options);
/// Mounts what the options name at the folder, unless something is mounted there.
Task<Result<>> mount_by_options(JobThreads& threads, NameMap<std::string> options, std::string folder);
/// Leaves an empty folder, and never removes what was mounted.
Result<> unmount_volume(const std::string& folder);

}  // namespace drover
