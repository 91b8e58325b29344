#pragma once

#include "agent/runtime/native/event_log.hpp"
#include "io/job_threads.hpp"
#include "model/names.hpp"

namespace drover {

/// Where the native runtime keeps what. Every path is absolute.
struct NativeFolders {
  std::string top;

  /// A folder for each container, by its id.
  std::string containers() const { return top + "/containers"; }
  /// A folder for each layer, with its files in `fs` and its archive in `blob`.
  std::string layers() const { return top + "/layers"; }
  /// Each image's configuration, and the index of their names.
  std::string images() const { return top + "/images"; }
  /// An image archive that is moved here is loaded and removed.
  std::string incoming() const { return top + "/incoming"; }
  std::string volumes() const { return top + "/volumes"; }
  /// The OCI runtime's own records.
  std::string state() const { return top + "/state"; }
  /// What is half made or half removed. It is emptied at each start.
  std::string scratch() const { return top + "/scratch"; }
};

/// What the parts of the native runtime share.
struct NativeContext {
  Loop& loop;
  NativeFolders folders;
  EventLog events{loop};
  JobThreads threads;

  /// A path in the scratch folder at which nothing is yet.
  std::string new_scratch_path() const;
  /// Takes the folder away at once, and removes its files in the background.
  Result<> discard(const std::string& folder);
};

/// A new folder in the scratch folder. Unless it has been moved, it goes with the last copy of the pointer.
Result<std::shared_ptr<const std::string>> make_scratch_folder(NativeContext& context);

/// 64 random hex digits.
std::string new_native_id();

}  // namespace drover
