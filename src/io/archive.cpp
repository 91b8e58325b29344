#include "io/archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

namespace drover {
namespace {

constexpr std::int64_t tar_piece_size = 256 << 10;

FileHeader::Type type_in_mode(mode_t mode) {
  if (S_ISREG(mode)) return FileHeader::Type::file;
  if (S_ISDIR(mode)) return FileHeader::Type::folder;
  return S_ISLNK(mode) ? FileHeader::Type::link : FileHeader::Type::other;
}

Failure archive_failure(archive* source, std::string_view action) {
  const char* cause = archive_error_string(source);
  return fail(Code::failed, "{}: {}", action, cause == nullptr ? "it ends too soon" : cause);
}

Task<Result<>> read_up_to(Stream& source, std::size_t size, std::string& bytes) {
  for (bool more = true; more && bytes.size() < size;) {
    CO_TRY_LET(piece, co_await source.read());
    bytes += piece;
    more = !piece.empty();
  }
  co_return {};
}

Result<> add_tree(const std::string& path, const std::string& name, std::vector<DiskEntry>& entries) {
  TRY_LET(header, header_of(path));
  if (header.type == FileHeader::Type::other) return {};
  entries.push_back({path, name, header});
  if (header.type != FileHeader::Type::folder) return {};
  TRY_LET(children, names_in_folder(path));
  for (const std::string& child : children)
    TRY(add_tree(fmt::format("{}/{}", path, child), fmt::format("{}/{}", name, child), entries));
  return {};
}

}  // namespace

void open_tar_writer(archive* writer, std::string& sink) {
  const auto collect = [](archive* /*writer*/, void* output, const void* bytes, std::size_t size) {
    static_cast<std::string*>(output)->append(static_cast<const char*>(bytes), size);
    return static_cast<la_ssize_t>(size);
  };
  // GNU's format takes a name as bytes, where pax would convert it by the locale.
  archive_write_set_format_gnutar(writer);
  archive_write_set_bytes_per_block(writer, 0);
  archive_write_open(writer, &sink, nullptr, collect, nullptr);
}

Result<FileHeader> header_of(const std::string& path) {
  struct stat found{};
  if (::lstat(path.c_str(), &found) != 0) return system_failure("cannot read " + path);
  FileHeader header{type_in_mode(found.st_mode), found.st_mode & ALLPERMS, S_ISREG(found.st_mode) ? found.st_size : 0,
                    found.st_mtime};
  if (std::error_code error; header.type == FileHeader::Type::link)
    header.link_target = std::filesystem::read_symlink(path, error);
  return header;
}

Result<std::vector<DiskEntry>> list_tree(const std::string& path, const std::string& name) {
  std::error_code error;
  const std::string resolved = std::filesystem::canonical(path, error);
  if (error) return fail(Code::not_found, "cannot read {}: {}", path, error.message());
  std::vector<DiskEntry> entries;
  TRY(add_tree(resolved, name, entries));
  return entries;
}

TarProducer::TarProducer(std::vector<DiskEntry> entries, std::optional<FileOwner> owner)
    : entries_(std::move(entries)), owner_(owner), writer_(archive_write_new(), archive_write_free) {
  open_tar_writer(writer_.get(), output_);
}

Result<> TarProducer::begin_entry(const DiskEntry& entry) {
  struct stat found{};
  if (::lstat(entry.path.c_str(), &found) != 0) return system_failure("cannot read " + entry.path);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
  archive_entry_copy_stat(header.get(), &found);
  if (owner_) {
    archive_entry_set_uid(header.get(), owner_->user);
    archive_entry_set_gid(header.get(), owner_->group);
  }
  archive_entry_copy_pathname(header.get(), entry.name.c_str());
  if (S_ISLNK(found.st_mode)) archive_entry_copy_symlink(header.get(), entry.header.link_target.c_str());
  if (S_ISREG(found.st_mode)) {
    if (!file_.emplace(::open(entry.path.c_str(), O_RDONLY | O_CLOEXEC)))
      return system_failure("cannot read " + entry.path);
    unread_ = found.st_size;
  }
  if (archive_write_header(writer_.get(), header.get()) < ARCHIVE_WARN)
    return archive_failure(writer_.get(), "cannot pack " + entry.path);
  return {};
}

Result<> TarProducer::copy_contents(int file) {
  const std::string& path = entries_[begun_ - 1].path;
  std::string bytes(std::min(unread_, tar_piece_size), '\0');
  const ssize_t count = ::read(file, bytes.data(), bytes.size());
  if (count < 0) return system_failure("cannot read " + path);
  if (count == 0) return fail(Code::failed, "{} got shorter while it was being read", path);
  archive_write_data(writer_.get(), bytes.data(), count);
  unread_ -= count;
  return {};
}

Result<std::string> TarProducer::next() {
  while (!is_closed_ && std::ssize(output_) < tar_piece_size) {
    if (file_ && unread_ > 0) {
      TRY(copy_contents(file_->get()));
    } else if (begun_ < entries_.size()) {
      TRY(begin_entry(entries_[begun_++]));
    } else {
      archive_write_close(writer_.get());
      is_closed_ = true;
    }
  }
  return std::exchange(output_, {});
}

TarWriter::TarWriter() : writer_(archive_write_new(), archive_write_free) { open_tar_writer(writer_.get(), output_); }

Result<std::string> TarWriter::add(const ArchivedFile& file) {
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(archive_entry_new(), archive_entry_free);
  archive_entry_copy_pathname(header.get(), file.path.c_str());
  archive_entry_set_filetype(header.get(), file.path.ends_with('/') ? AE_IFDIR : AE_IFREG);
  if (!file.link.empty()) {
    archive_entry_set_filetype(header.get(), AE_IFLNK);
    archive_entry_copy_symlink(header.get(), file.link.c_str());
  }
  archive_entry_set_perm(header.get(), static_cast<mode_t>(file.mode));
  archive_entry_set_uid(header.get(), file.user);
  archive_entry_set_gid(header.get(), file.group);
  archive_entry_set_size(header.get(), std::ssize(file.contents));
  if (archive_write_header(writer_.get(), header.get()) < ARCHIVE_WARN)
    return archive_failure(writer_.get(), "cannot pack " + file.path);
  // One call of libarchive takes less than 2 GiB.
  for (std::string_view rest = file.contents; !rest.empty();) {
    const la_ssize_t written = archive_write_data(writer_.get(), rest.data(), rest.size());
    if (written <= 0) return archive_failure(writer_.get(), "cannot pack " + file.path);
    rest.remove_prefix(written);
  }
  archive_write_finish_entry(writer_.get());
  return std::exchange(output_, {});
}

std::string TarWriter::finish() {
  archive_write_close(writer_.get());
  return std::exchange(output_, {});
}

Result<std::string> make_tar(const std::vector<ArchivedFile>& files) {
  TarWriter writer;
  std::string tar;
  for (const ArchivedFile& file : files) {
    TRY_LET(entry, writer.add(file));
    tar += entry;
  }
  tar += writer.finish();
  return tar;
}

Result<TarEntry> first_entry_of(std::string_view head, std::int64_t largest_contents) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  archive_entry* first = nullptr;
  // A warning only says that a name is not in the locale's characters. Its bytes are kept.
  if (archive_read_open_memory(reader.get(), head.data(), head.size()) != ARCHIVE_OK ||
      archive_read_next_header(reader.get(), &first) < ARCHIVE_WARN || first == nullptr)
    return archive_failure(reader.get(), "cannot read the archive");
  TarEntry entry{{type_in_mode(archive_entry_mode(first)), archive_entry_perm(first), archive_entry_size(first),
                  archive_entry_mtime(first)}};
  entry.header.user = archive_entry_uid(first);
  entry.header.group = archive_entry_gid(first);
  if (const char* name = archive_entry_pathname(first)) entry.name = name;
  if (const char* target = archive_entry_symlink(first)) entry.header.link_target = target;
  if (entry.header.size > largest_contents) return entry;
  entry.contents.resize(entry.header.size);
  if (archive_read_data(reader.get(), entry.contents.data(), entry.contents.size()) != entry.header.size)
    return archive_failure(reader.get(), "cannot read the archive");
  return entry;
}

Task<Result<TarEntry>> read_first_entry(Stream& tar, std::int64_t largest_contents) {
  std::string head;
  CO_TRY(co_await read_up_to(tar, longest_tar_headers, head));
  CO_TRY_LET(bare, first_entry_of(head, 0));
  if (bare.header.size > largest_contents) co_return std::move(bare);
  CO_TRY(co_await read_up_to(tar, longest_tar_headers + bare.header.size, head));
  co_return first_entry_of(head, largest_contents);
}

Result<NameMap<std::string>> files_in_tar(std::string_view bytes, std::int64_t limit) {
  constexpr std::int64_t size_of_header = 512;
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_zstd(reader.get());
  if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK)
    return archive_failure(reader.get(), "cannot read the archive");
  NameMap<std::string> files;
  for (std::int64_t left = limit;;) {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) return files;
    if (status < ARCHIVE_WARN) return archive_failure(reader.get(), "cannot read the archive");
    const std::int64_t size = archive_entry_size(entry);
    if (size < 0 || size > left - size_of_header)
      return fail(Code::too_large, "it holds more than the limit of {} KiB", limit >> 10);
    left -= size + size_of_header;
    const char* path = archive_entry_pathname(entry);
    if (path == nullptr || type_in_mode(archive_entry_mode(entry)) != FileHeader::Type::file) continue;
    std::string& contents = files[std::filesystem::path(path).lexically_normal().relative_path()];
    contents.resize(size);
    if (archive_read_data(reader.get(), contents.data(), contents.size()) != size)
      return archive_failure(reader.get(), "cannot read the archive");
  }
}

}  // namespace drover
