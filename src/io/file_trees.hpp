#pragma once

#include <sys/statvfs.h>

#include "base/time.hpp"
#include "io/files.hpp"

namespace drover {

// Work on whole trees of files. It blocks, so it belongs on a Worker. None of it follows a link.

struct TreeSurvey {
  /// Each name counts, the top folder's too.
  std::int64_t entries = 0;
  /// The sum of the regular files' lengths, and what the tree takes on disk.
  std::int64_t bytes = 0;
  std::int64_t allocated_bytes = 0;
  /// Differs between two surveys if anything was changed between them.
  std::uint64_t digest = 0;
  /// The regular files whose inodes have changed since the time that was asked about, or whose folders may have
  /// been renamed since then. Each is followed by a null.
  std::string changed;
  /// What those take on disk.
  std::int64_t changed_bytes = 0;
};

/// A file that goes while it is looked at is left out.
Result<TreeSurvey> survey_tree(const std::string& top, Time changed_since = Time::max());

enum class SharedFiles : std::uint8_t { stay, are_unlinked };

/// rsync skips a file whose length and time are the source's. This makes sure that it compares the `changed` ones all
/// the same, by setting their times back a nanosecond. Writing in place to a file with several names would change
/// them all, so those can be unlinked. `changed` is as in a TreeSurvey, or nothing for all files.
Result<> mark_for_comparison(const std::string& top, std::optional<std::string_view> changed, SharedFiles shared);

/// Makes all that was written to the folder's file system durable.
Result<> sync_file_system(const std::string& folder);
/// Renames a folder durably. What is at `to` must be missing or an empty folder.
Result<> move_folder(const std::string& from, const std::string& to);
/// Makes an empty folder with the owner and the mode of `model`.
Result<> make_folder_like(const std::string& path, const std::string& model);
/// False if it is empty or missing.
bool has_entries(const std::string& folder);
/// What a user other than root could still write to the folder's file system.
Result<std::int64_t> free_bytes_in(const std::string& folder);
/// Less than a fifth of the space or of the inodes is free. Reserved blocks do not count as space, just as for `df`.
bool is_nearly_full(const struct statvfs& disk);
/// Whether the folder's file system is nearly full. False if the folder cannot be seen.
bool is_filling_up(const std::string& folder);
/// Differs once another folder has taken the place of this one.
Result<std::string> identity_of_folder(const std::string& folder);
/// An exclusive lock, which is held until every copy of the descriptor is closed. Nothing if another has it.
Result<std::optional<FileDescriptor>> try_to_lock_folder(const std::string& folder);

}  // namespace drover
