#pragma once

#include "io/files.hpp"

namespace drover {

// Trees of files to and from tar archives, with their owners, modes, links and extended attributes. These follow any
// link and any name, so call them only after `confine_thread_to`. They block.

/// Writes what is at `path` under `name`. A link at `path` is archived as a link. Sockets are left out.
Result<> pack_tree(const std::string& path, const std::string& name, const FileDescriptor& output);

enum class Unpacking : std::uint8_t {
  /// Over what is in the folder, which keeps its own owner and mode.
  files,
  /// Like `files`, but a file that would replace a folder is an error, and so is the reverse.
  files_of_same_type,
  /// Like `files`, but the folder gets the owner and the mode of the archive's entry for it.
  files_and_top,
  /// A layer of an image. Its marks for removed files become those of overlayfs.
  layer,
  /// Only files, folders and links, which all become root's.
  plain,
};

/// Reads `input` to its end, which may be compressed with gzip or zstd. Gives the digest of the plain archive.
Result<std::string> unpack_tree(const FileDescriptor& input, const std::string& folder, Unpacking how);

}  // namespace drover
