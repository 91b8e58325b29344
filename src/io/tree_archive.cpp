#include "io/tree_archive.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <filesystem>

#include "io/digest.hpp"

namespace drover {
namespace {

using TreeArchive = std::unique_ptr<archive, int (*)(archive*)>;

constexpr std::size_t tree_block_size = 256U << 10U;
constexpr std::string_view whiteout_prefix = ".wh.";
constexpr std::string_view opaque_whiteout = ".wh..wh..opq";

Failure tree_failure(archive* source, std::string_view action) {
  const char* words = archive_error_string(source);
  const std::string cause = words == nullptr ? "it is damaged" : printable(words);
  if (archive_errno(source) == ENOSPC) return fail(Code::failed, "{}: no space left on device", action);
  return fail(Code::failed, "{}: {}", action, cause);
}

/// The plain bytes of an archive that may be compressed, with their digest.
class PlainInput {
 public:
  Result<> open(const FileDescriptor& input) {
    archive_read_support_filter_gzip(source_.get());
    archive_read_support_filter_zstd(source_.get());
    archive_read_support_format_raw(source_.get());
    archive_read_support_format_empty(source_.get());
    archive_entry* whole = nullptr;
    if (archive_read_open_fd(source_.get(), input.get(), tree_block_size) != ARCHIVE_OK) return failure();
    const int status = archive_read_next_header(source_.get(), &whole);
    is_at_end_ = status == ARCHIVE_EOF;
    return status < ARCHIVE_WARN ? failure() : Result<>();
  }

  static la_ssize_t read(archive* /*reader*/, void* self, const void** bytes) {
    return static_cast<PlainInput*>(self)->next(bytes);
  }

  /// A tar archive may go on after its end mark.
  Result<std::string> finish() {
    const void* ignored = nullptr;
    while (next(&ignored) > 0) continue;
    if (has_failed_) return failure();
    return digester_.finish();
  }

  bool has_failed() const { return has_failed_; }
  Failure failure() const { return tree_failure(source_.get(), "cannot read the archive"); }

 private:
  la_ssize_t next(const void** bytes) {
    if (is_at_end_) return 0;
    const la_ssize_t count = archive_read_data(source_.get(), buffer_.data(), buffer_.size());
    has_failed_ |= count < 0;
    is_at_end_ = count <= 0;
    if (count > 0) digester_.add({buffer_.data(), static_cast<std::size_t>(count)});
    *bytes = buffer_.data();
    return count;
  }

  TreeArchive source_{archive_read_new(), archive_read_free};
  std::string buffer_ = std::string(tree_block_size, '\0');
  Digester digester_;
  bool is_at_end_ = false;
  bool has_failed_ = false;
};

Result<> copy_entry_data(archive* from, archive* to, std::string_view name, std::string& buffer) {
  while (true) {
    const la_ssize_t count = archive_read_data(from, buffer.data(), buffer.size());
    if (count == 0) return {};
    if (count < 0) return tree_failure(from, "cannot read " + quote(name));
    if (archive_write_data(to, buffer.data(), count) < 0) return tree_failure(to, "cannot write " + quote(name));
  }
}

/// An image that set these could steer overlayfs.
void drop_overlay_attributes(archive_entry* entry) {
  std::vector<std::pair<std::string, std::string>> kept;
  const char* name = nullptr;
  const void* value = nullptr;
  std::size_t size = 0;
  archive_entry_xattr_reset(entry);
  while (archive_entry_xattr_next(entry, &name, &value, &size) == ARCHIVE_OK) {
    if (!std::string_view(name).starts_with("trusted."))
      kept.emplace_back(name, std::string(static_cast<const char*>(value), size));
  }
  archive_entry_xattr_clear(entry);
  for (const auto& [key, bytes] : kept) archive_entry_xattr_add_entry(entry, key.c_str(), bytes.data(), bytes.size());
}

/// A mark hides only what the layers below have, so it is applied once the layer's own files are there.
Result<> apply_whiteout(const std::filesystem::path& mark) {
  const std::string name = mark.filename();
  const std::filesystem::path hidden =
      name == opaque_whiteout ? mark.parent_path() : mark.parent_path() / name.substr(whiteout_prefix.size());
  std::error_code ignored;
  std::filesystem::create_directories(mark.parent_path(), ignored);
  struct stat found{};
  const bool is_marked =
      ::lstat(hidden.c_str(), &found) != 0
          ? ::mknod(hidden.c_str(), S_IFCHR, 0) == 0
          : !S_ISDIR(found.st_mode) || ::lsetxattr(hidden.c_str(), "trusted.overlay.opaque", "y", 1, 0) == 0;
  return is_marked ? Result<>() : system_failure("cannot hide " + quote(hidden.native()));
}

class TreeUnpacker {
 public:
  TreeUnpacker(std::string folder, Unpacking how) : folder_(std::move(folder)), how_(how) {
    constexpr int faithful =
        ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_XATTR;
    archive_write_disk_set_options(writer_.get(), how == Unpacking::plain ? 0 : faithful);
  }

  Result<> take(archive* reader, archive_entry* entry) {
    TRY_LET(path, path_for(archive_entry_pathname(entry)));
    const auto type = archive_entry_filetype(entry);
    const bool is_special = type == AE_IFCHR || type == AE_IFBLK || type == AE_IFIFO;
    if (path == folder_) return how_ == Unpacking::files_and_top ? set_top(entry) : Result<>();
    if (is_special && how_ == Unpacking::plain) return {};
    if (how_ == Unpacking::layer && path.filename().native().starts_with(whiteout_prefix)) {
      whiteouts_.push_back(std::move(path));
      return {};
    }
    if (const char* original = archive_entry_hardlink(entry)) {
      TRY_LET(its_path, path_for(original));
      archive_entry_copy_hardlink(entry, its_path.c_str());
    }
    TRY(clear_way(path, type == AE_IFDIR));
    archive_entry_copy_pathname(entry, path.c_str());
    drop_overlay_attributes(entry);
    const std::string action = "cannot write " + quote(path.native());
    if (archive_write_header(writer_.get(), entry) < ARCHIVE_WARN) return tree_failure(writer_.get(), action);
    if (archive_entry_size(entry) > 0) TRY(copy_entry_data(reader, writer_.get(), path.native(), buffer_));
    if (archive_write_finish_entry(writer_.get()) < ARCHIVE_WARN) return tree_failure(writer_.get(), action);
    return {};
  }

  Result<> finish() const {
    for (const std::filesystem::path& mark : whiteouts_) TRY(apply_whiteout(mark));
    if (archive_write_close(writer_.get()) < ARCHIVE_WARN) return tree_failure(writer_.get(), "cannot write a folder");
    return {};
  }

 private:
  Result<std::filesystem::path> path_for(const char* name) const {
    std::filesystem::path path = folder_;
    for (const std::string_view step : split(name == nullptr ? "" : name, '/')) {
      if (step == "..") return fail(Code::invalid, "the archive has {}, which leads outside it", quote(name));
      if (!step.empty() && step != ".") path /= step;
    }
    return path;
  }

  /// libarchive cannot set the mode of `/`.
  Result<> set_top(archive_entry* entry) const {
    const bool is_set = ::chown(folder_.c_str(), static_cast<uid_t>(archive_entry_uid(entry)),
                                static_cast<gid_t>(archive_entry_gid(entry))) == 0 &&
                        ::chmod(folder_.c_str(), archive_entry_perm(entry)) == 0;
    return is_set ? Result<>() : system_failure("cannot set the owner and the mode of the top folder");
  }

  /// libarchive replaces a folder only if that is empty.
  Result<> clear_way(const std::filesystem::path& path, bool is_for_folder) const {
    struct stat found{};
    if (::lstat(path.c_str(), &found) != 0 || S_ISDIR(found.st_mode) == is_for_folder) return {};
    if (how_ == Unpacking::files_of_same_type)
      return fail(Code::conflict, "cannot replace the {} {} with a {}", is_for_folder ? "file" : "folder",
                  quote(path.native()), is_for_folder ? "folder" : "file");
    remove_folder(path);
    return {};
  }

  std::filesystem::path folder_;
  Unpacking how_;
  TreeArchive writer_{archive_write_disk_new(), archive_write_free};
  std::vector<std::filesystem::path> whiteouts_;
  std::string buffer_ = std::string(tree_block_size, '\0');
};

}  // namespace

Result<> pack_tree(const std::string& path, const std::string& name, const FileDescriptor& output) {
  const TreeArchive disk(archive_read_disk_new(), archive_read_free);
  const TreeArchive writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry_linkresolver, void (*)(archive_entry_linkresolver*)> hard_links(
      archive_entry_linkresolver_new(), archive_entry_linkresolver_free);
  archive_read_disk_set_behavior(disk.get(),
                                 ARCHIVE_READDISK_NO_ACL | ARCHIVE_READDISK_NO_FFLAGS | ARCHIVE_READDISK_NO_SPARSE);
  archive_write_set_format_pax_restricted(writer.get());
  archive_write_set_format_option(writer.get(), "pax", "xattrheader", "SCHILY");
  archive_write_set_bytes_in_last_block(writer.get(), 1);
  archive_entry_linkresolver_set_strategy(hard_links.get(), archive_format(writer.get()));
  if (archive_write_open_fd(writer.get(), output.get()) != ARCHIVE_OK) return tree_failure(writer.get(), "cannot pack");
  if (archive_read_disk_open(disk.get(), path.c_str()) != ARCHIVE_OK) return tree_failure(disk.get(), "cannot pack");
  // An archive that breaks off must not get the mark of a whole one.
  const auto give_up = [&](Failure failure) {
    archive_write_fail(writer.get());
    return failure;
  };

  std::string buffer(tree_block_size, '\0');
  for (archive_entry* entry = nullptr;;) {
    const int status = archive_read_next_header(disk.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status < ARCHIVE_WARN) return give_up(tree_failure(disk.get(), "cannot read " + quote(path)));
    archive_read_disk_descend(disk.get());
    if (archive_entry_filetype(entry) == AE_IFSOCK) continue;
    std::string_view below = std::string_view(archive_entry_pathname(entry)).substr(path.size());
    if (below.starts_with('/')) below.remove_prefix(1);
    const std::string own_name = below.empty() ? name : fmt::format("{}/{}", name, below);
    archive_entry_copy_pathname(entry, own_name.c_str());
    archive_entry* unused = nullptr;
    archive_entry_linkify(hard_links.get(), &entry, &unused);
    if (archive_write_header(writer.get(), entry) < ARCHIVE_WARN)
      return give_up(tree_failure(writer.get(), "cannot pack " + quote(own_name)));
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_size(entry) == 0) continue;
    if (const Result<> copied = copy_entry_data(disk.get(), writer.get(), own_name, buffer); !copied)
      return give_up(Failure(copied.error()));
  }
  return archive_write_close(writer.get()) == ARCHIVE_OK ? Result<>() : tree_failure(writer.get(), "cannot pack");
}

Result<std::string> unpack_tree(const FileDescriptor& input, const std::string& folder, Unpacking how) {
  PlainInput plain;
  TRY(plain.open(input));
  const TreeArchive reader(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(reader.get());
  archive_read_support_format_empty(reader.get());
  const auto read_failure = [&] {
    return plain.has_failed() ? plain.failure() : tree_failure(reader.get(), "cannot read the archive");
  };
  if (archive_read_open(reader.get(), &plain, nullptr, PlainInput::read, nullptr) != ARCHIVE_OK) return read_failure();
  TreeUnpacker unpacker(folder, how);
  for (archive_entry* entry = nullptr;;) {
    // A warning only says that a name is not in the locale's characters. Its bytes are kept.
    const int status = archive_read_next_header(reader.get(), &entry);
    if (status == ARCHIVE_EOF) break;
    if (status != ARCHIVE_OK && status != ARCHIVE_WARN) return read_failure();
    TRY(unpacker.take(reader.get(), entry));
  }
  TRY(unpacker.finish());
  return plain.finish();
}

}  // namespace drover
