#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "base/text.hpp"

namespace drover {

/// Owns a file descriptor.
class FileDescriptor {
 public:
  explicit FileDescriptor(int fd = -1) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(other.release()) {}
  FileDescriptor& operator=(FileDescriptor&&) = delete;
  ~FileDescriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

/// Both readers stop after `limit` bytes and one more, so that the caller can tell that there were too many.
Result<std::string> read_all(int fd, std::string_view name, std::size_t limit);
Result<std::string> read_file(const std::string& path, std::size_t limit);

Result<> write_all(int fd, std::string_view name, std::string_view bytes);
/// Writes a file that only its owner can read. After a crash the file is whole, or as it was before.
Result<> write_private_file(const std::string& path, std::string_view bytes);
/// A file that only its owner can read, and that appears whole or not at all.
class DraftFile {
 public:
  static Result<DraftFile> begin(const std::string& path);
  DraftFile(DraftFile&&) = default;
  ~DraftFile();

  Result<> append(std::string_view bytes) const { return write_all(file_.get(), path_, bytes); }

  enum class IfPresent : std::uint8_t { replace, keep };
  Result<> finish(IfPresent choice = IfPresent::replace) const;

 private:
  DraftFile(std::string path, std::string draft, FileDescriptor file)
      : path_(std::move(path)), draft_(std::move(draft)), file_(std::move(file)) {}

  std::string path_;
  std::string draft_;
  FileDescriptor file_;
};

/// Replaces a file atomically but without fsync, for files that need not outlast a crash of the host. Returns true if
/// the contents differ from what was there.
Result<bool> update_file(const std::string& path, std::string_view bytes, int mode);
/// Writes to one of the kernel's files, in /proc or /sys.
Result<> write_setting(const std::string& path, std::string_view value);
/// Removes a folder with all that is in it.
void remove_folder(const std::string& path);
/// Removes a file. A missing file is no error.
Result<> remove_file(const std::string& path);

/// A new folder that only its owner can enter, and that goes with this.
class TemporaryFolder {
 public:
  static Result<TemporaryFolder> make();
  TemporaryFolder(TemporaryFolder&& other) noexcept : path_(std::exchange(other.path_, {})) {}
  ~TemporaryFolder() { remove_folder(path_); }

  const std::string& path() const { return path_; }

 private:
  explicit TemporaryFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

/// Makes a folder and its parents. If the folder is new, only its owner can enter it.
Result<> make_private_folder(const std::string& path);
/// Like `make_private_folder`, but anyone can enter the folder.
Result<> make_public_folder(const std::string& path);
/// Holds the lock for as long as the result lives. It is a conflict if another process has it.
/// The file then says `holder`.
Result<FileDescriptor> lock_file(const std::string& path, std::string_view holder);
/// The id of the other process that has the lock.
std::optional<int> lock_holder(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
/// The paths of the files in a folder and below it, in order. Hidden ones are left out.
Result<Strings> files_under(const std::string& folder);
/// The names in a folder, sorted.
Result<Strings> names_in_folder(const std::string& folder);

}  // namespace drover
