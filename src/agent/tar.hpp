#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

inline constexpr std::size_t tar_block_size = 512;

struct ArchivedFile {
  /// A folder's ends in a slash.
  std::string path;
  std::int64_t mode = 0;
  std::string_view contents;
  std::int64_t user = 0;
  std::int64_t group = 0;
  /// Where it leads, if it is a symbolic link.
  std::string link;
};

/// A tar archive, which is the only form in which an engine takes files. It makes missing folders itself.
std::string make_tar(const std::vector<ArchivedFile>& files);

/// The same for one that is made piece by piece. Two blocks of zeros end it.
void append_to_tar(std::string& archive, const ArchivedFile& file);

/// From the first block of an archive, if that is about `./`.
std::optional<ArchivedFile> top_folder_of(std::string_view block);

}  // namespace drover
