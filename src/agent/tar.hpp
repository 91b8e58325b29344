#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

struct ArchivedFile {
  /// A folder's ends in a slash.
  std::string path;
  std::int64_t mode = 0;
  std::string_view contents;
};

/// A tar archive, which is the only form in which an engine takes files. It makes missing folders itself.
std::string make_tar(const std::vector<ArchivedFile>& files);

}  // namespace drover
