#pragma once

#include "agent/runtime/volume_driver.hpp"
#include "io/archive.hpp"

namespace drover {

/// A larger file is told from another by its size and its time, so that an apply does not read all of it.
inline constexpr std::int64_t largest_hashed_file = 16 << 20;
inline constexpr std::string_view folder_fingerprint = "folder";

/// A short text that is the same for a file on a user's machine and for its copy in a volume, until one is changed.
std::string fingerprint_of(const FileHeader& header, std::string_view contents);

/// The fingerprints of those of the paths that exist in the volume.
Task<Result<NameMap<std::string>>> fingerprints_in(OpenVolume& volume, Strings paths);

}  // namespace drover
