#include "io/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

namespace drover {
namespace {

namespace fs = std::filesystem;

/// Whether a call that has failed is worth making again. A terminal or a pipe may have been left non-blocking.
bool waited_out(int fd, short events) {
  if (errno == EINTR) return true;
  pollfd watched{fd, events, 0};
  return errno == EAGAIN && ::poll(&watched, 1, -1) >= 0;
}

}  // namespace

FileDescriptor::~FileDescriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Result<std::string> read_all(int fd, std::string_view name, std::size_t limit) {
  std::string bytes;
  std::array<char, 65536> buffer{};
  while (bytes.size() <= limit) {
    const ssize_t count = ::read(fd, buffer.data(), std::min(buffer.size(), limit + 1 - bytes.size()));
    if (count == 0) break;
    if (count > 0) bytes.append(buffer.data(), count);
    if (count < 0 && !waited_out(fd, POLLIN)) return system_failure(fmt::format("cannot read {}", name));
  }
  return bytes;
}

Result<std::string> read_file(const std::string& path, std::size_t limit) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("cannot read " + path);
  return read_all(file.get(), path, limit);
}

Result<> write_all(int fd, std::string_view name, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count > 0) bytes.remove_prefix(count);
    if (count < 0 && !waited_out(fd, POLLOUT)) return system_failure(fmt::format("cannot write {}", name));
  }
  return {};
}

Result<> write_private_file(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  const FileDescriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file) return system_failure("cannot write " + path);
  TRY(write_all(file.get(), path, bytes));
  const FileDescriptor folder(::open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (::fsync(file.get()) != 0 || ::rename(draft.c_str(), path.c_str()) != 0 || ::fsync(folder.get()) != 0) {
    return system_failure("cannot write " + path);
  }
  return {};
}

Result<> make_private_folder(const std::string& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) return fail(Code::failed, "cannot make the folder {}: {}", path, error.message());
  return {};
}

Result<FileDescriptor> lock_file(const std::string& path) {
  FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return system_failure("cannot open " + path);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno == EWOULDBLOCK) return fail(Code::conflict, "another process holds {}", path);
  return system_failure("cannot lock " + path);
}

bool exists(const std::string& path) { return ::access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  std::error_code unreadable;
  return fs::is_directory(path, unreadable);
}

Result<Strings> files_under(const std::string& folder) {
  Strings paths;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error)) {
    if (at->path().filename().native().starts_with('.')) {
      at.disable_recursion_pending();
    } else if (!is_folder(at->path())) {
      paths.push_back(at->path());
    }
  }
  if (error) return fail(Code::failed, "cannot read the folder {}: {}", folder, error.message());
  std::ranges::sort(paths);
  return paths;
}

}  // namespace drover
