#pragma once

#include "formats/files_in_memory.hpp"

namespace drover::catalog {

inline constexpr const char* index_file = "index.json";
inline constexpr std::size_t most_catalog_files = 5000;
inline constexpr std::size_t most_catalog_bytes = 32U << 20U;

/// Lists a catalog's files, so that they can be fetched by HTTP, and so that one signature covers them all.
struct Index {
  /// Rises with each publication.
  std::int64_t serial = 0;
  /// The SHA-256 of each.
  NameMap<std::string> files;
  /// By an entry's file: the digest of each image that it runs.
  NameMap<NameMap<std::string>> images;

  static Result<Index> parse(std::string_view text);
  std::string text() const;
};

}  // namespace drover::catalog
