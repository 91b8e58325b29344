#pragma once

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

/// These stop after `limit` bytes and one more, so that the caller can tell that there were too many.
Result<std::string> read_all(int fd, std::string_view name, std::size_t limit);
Result<std::string> read_file(const std::string& path, std::size_t limit);

Result<> write_all(int fd, std::string_view name, std::string_view bytes);
/// Readable by its owner alone. After a crash the file is whole, or as it was before.
Result<> write_private_file(const std::string& path, std::string_view bytes);
/// With its parents. If it is new, only its owner can enter it.
Result<> make_private_folder(const std::string& path);
/// Holds the lock for as long as the result lives. It is a conflict if another process has it.
Result<FileDescriptor> lock_file(const std::string& path);

bool exists(const std::string& path);
bool is_folder(const std::string& path);
/// The paths of the files in a folder and below it, in order. Hidden ones are left out.
Result<Strings> files_under(const std::string& folder);

}  // namespace drover
