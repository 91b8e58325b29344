#pragma once

#include "model/object.hpp"

namespace drover {

/// As stored, which is compressed. The server keeps every object in memory, and a namespace has 64 MiB by default.
inline constexpr std::int64_t largest_upload = std::int64_t{32} << 20;
/// Of the files' contents together.
inline constexpr std::int64_t largest_upload_contents = std::int64_t{256} << 20;
/// Files, folders and links together.
inline constexpr std::int64_t most_upload_entries = 20'000;
inline constexpr std::size_t most_upload_parts = 4096;
/// A part holds at most this much of the archive, so that storing one is a short turn of the writer.
inline constexpr std::size_t largest_part_contents = 256U << 10U;
/// Compressing random bytes makes them a little longer.
inline constexpr std::size_t largest_part = largest_part_contents + 1024;

struct PartReference {
  std::string hash;
  std::int64_t size = 0;

  static void describe(Fields<PartReference>& fields);
};

struct UploadSpec {
  std::vector<PartReference> parts;
  std::int64_t files = 0;

  /// As stored.
  std::int64_t size() const;
  static void describe(Fields<UploadSpec>& fields);
};

/// A snapshot of a folder: a tar archive, cut into parts that are each compressed with zlib.
struct Upload : Resource<Upload> {
  UploadSpec spec;

  static const Kind& info();
  static void describe(Fields<Upload>& fields);
};

/// One part, named by its hash. The Uploads of a namespace share it, so a changed line costs one part.
struct UploadPart : Resource<UploadPart> {
  Bytes data;

  static std::string name_for(std::string_view data);
  static const Kind& info();
  static void describe(Fields<UploadPart>& fields);
};

}  // namespace drover
