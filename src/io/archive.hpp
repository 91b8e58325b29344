#pragma once

#include <memory>

#include "base/stream.hpp"
#include "base/text.hpp"
#include "io/files.hpp"

struct archive;

namespace drover {

/// What a tar archive or a disk says of one file, folder or link.
struct FileHeader {
  enum class Type : std::uint8_t { file, folder, link, other };

  Type type = Type::other;
  std::int64_t mode = 0;
  std::int64_t size = 0;
  /// In seconds since 1970.
  std::int64_t modified = 0;
  std::string link_target;
  std::int64_t user = 0;
  std::int64_t group = 0;
};

/// A path of this machine, and its name in an archive.
struct DiskEntry {
  std::string path;
  std::string name;
  FileHeader header;
};

/// Of a link itself, and without the owner.
Result<FileHeader> header_of(const std::string& path);

/// Lists `path` under `name`, then all that is below it, each folder before its contents. A link at `path` itself is
/// followed, and no other is. Sockets, pipes and devices are left out, since they mean nothing on another host.
Result<std::vector<DiskEntry>> list_tree(const std::string& path, const std::string& name);

/// Has `writer` append a tar archive to `sink`.
void open_tar_writer(archive* writer, std::string& sink);

struct FileOwner {
  std::int64_t user = 0;
  std::int64_t group = 0;
};

/// Reads files from disk as a tar archive, with their owners, modes and times. It holds one piece in memory at a time.
class TarProducer {
 public:
  /// With an `owner`, the archive gives every file to that one.
  explicit TarProducer(std::vector<DiskEntry> entries, std::optional<FileOwner> owner = std::nullopt);
  TarProducer(const TarProducer&) = delete;
  TarProducer& operator=(const TarProducer&) = delete;

  /// The next piece, or an empty one after the last.
  Result<std::string> next();

 private:
  Result<> begin_entry(const DiskEntry& entry);
  Result<> copy_contents(int file);

  std::vector<DiskEntry> entries_;
  std::optional<FileOwner> owner_;
  std::size_t begun_ = 0;
  std::optional<FileDescriptor> file_;
  std::int64_t unread_ = 0;
  bool is_closed_ = false;
  std::string output_;
  /// Declared last, since freeing it writes to `output_`.
  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

/// A file, a folder or a link that is held in memory.
struct ArchivedFile {
  /// A folder's path ends in a slash.
  std::string path;
  std::int64_t mode = 0;
  std::string_view contents;
  std::int64_t user = 0;
  std::int64_t group = 0;
  /// Where it leads, if it is a symbolic link.
  std::string link;
};

/// Makes a tar archive piece by piece. All of its files have the time 0.
class TarWriter {
 public:
  TarWriter();
  TarWriter(const TarWriter&) = delete;
  TarWriter& operator=(const TarWriter&) = delete;

  /// Each gives the archive's next bytes.
  Result<std::string> add(const ArchivedFile& file);
  std::string finish();

 private:
  std::string output_;
  /// Declared last, since freeing it writes to `output_`.
  std::unique_ptr<archive, int (*)(archive*)> writer_;
};

Result<std::string> make_tar(const std::vector<ArchivedFile>& files);

/// Room for the headers that come before a file with a long name.
inline constexpr std::size_t longest_tar_headers = 32U << 10U;

struct TarEntry {
  FileHeader header;
  /// The file's bytes. Empty if the file is larger than the limit that was given.
  std::string contents;
  std::string name;
};

/// The first entry of the archive that starts with `head`.
Result<TarEntry> first_entry_of(std::string_view head, std::int64_t largest_contents);
/// The same from a stream, of which it reads little more than that entry.
Task<Result<TarEntry>> read_first_entry(Stream& tar, std::int64_t largest_contents);

/// The regular files of a tar archive, which may be compressed with gzip or zstd, by their paths without `./`. It is an
/// error if they and their headers come to more than `limit` bytes.
Result<NameMap<std::string>> files_in_tar(std::string_view bytes, std::int64_t limit);

}  // namespace drover
