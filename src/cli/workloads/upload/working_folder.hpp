#pragma once

#include "io/archive.hpp"

namespace drover {

/// What `--upload` sends of a folder.
struct WorkingFolder {
  /// Each folder comes before its contents.
  std::vector<DiskEntry> entries;
  /// The names of the links that lead out of the folder, which are not among the entries.
  Strings outward_links;

  /// Links count as files.
  std::int64_t count_files() const;
  /// The error for a folder that is over a limit. It names the largest files, after `excess`.
  Failure refuse_size(std::string_view excess) const;
};

/// Lists what git would not ignore. It reads no file but those with patterns, and stops at the limit on entries, so a
/// folder that is far too large is refused at once. Sockets, pipes and devices are left out.
Task<Result<WorkingFolder>> list_working_folder(std::string path);

/// "1.5 MiB".
std::string size_in_words(std::int64_t bytes);

}  // namespace drover
