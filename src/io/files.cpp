#include "io/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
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

Result<DraftFile> DraftFile::begin(const std::string& path) {
  // Renaming over a device, such as /dev/null, would replace it.
  if (std::error_code unreadable; fs::is_other(path, unreadable) || is_folder(path))
    return fail(Code::bad_request, "cannot write {}: it is not a plain file", path);
  std::string draft = path + ".XXXXXX";
  FileDescriptor file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return system_failure("cannot write " + path);
  return DraftFile(path, std::move(draft), std::move(file));
}

DraftFile::~DraftFile() {
  if (file_) ::unlink(draft_.c_str());
}

Result<> DraftFile::finish(IfPresent choice) const {
  const FileDescriptor folder(::open(fs::absolute(path_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const auto publish = [&] {
    return choice == IfPresent::replace ? ::rename(draft_.c_str(), path_.c_str()) == 0
                                        : ::link(draft_.c_str(), path_.c_str()) == 0 || errno == EEXIST;
  };
  if (::fsync(file_.get()) != 0 || !publish() || ::fsync(folder.get()) != 0)
    return system_failure("cannot write " + path_);
  return {};
}

Result<> write_private_file(const std::string& path, std::string_view bytes) {
  TRY_LET(draft, DraftFile::begin(path));
  TRY(draft.append(bytes));
  return draft.finish();
}

Result<bool> update_file(const std::string& path, std::string_view bytes, int mode) {
  if (read_file(path, bytes.size()) == bytes) return false;
  const std::string draft = path + ".new";
  const FileDescriptor file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!file || ::fchmod(file.get(), mode) != 0) return system_failure("cannot write " + path);
  TRY(write_all(file.get(), path, bytes));
  if (::rename(draft.c_str(), path.c_str()) != 0) return system_failure("cannot write " + path);
  return true;
}

Result<> write_setting(const std::string& path, std::string_view value) {
  const FileDescriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file ? write_all(file.get(), path, value) : system_failure("cannot write " + path);
}

void remove_folder(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

Result<TemporaryFolder> TemporaryFolder::make() {
  std::error_code unusable;
  std::string path = (fs::temp_directory_path(unusable) / "drover-XXXXXX").native();
  if (::mkdtemp(path.data()) == nullptr) return system_failure("cannot make " + path);
  return TemporaryFolder(std::move(path));
}

Result<> remove_file(const std::string& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return system_failure("cannot remove " + path);
  return {};
}

Result<> make_private_folder(const std::string& path) {
  std::error_code error;
  if (fs::create_directories(path, error)) fs::permissions(path, fs::perms::owner_all, error);
  if (error) return fail(Code::failed, "cannot make the folder {}: {}", path, error.message());
  return {};
}

Result<> make_public_folder(const std::string& path) {
  TRY(make_private_folder(path));
  return ::chmod(path.c_str(), 0755) == 0 ? Result<>() : system_failure("cannot open up the folder " + path);
}

Result<FileDescriptor> lock_file(const std::string& path, std::string_view holder) {
  FileDescriptor file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return system_failure("cannot open " + path);
  struct flock whole{.l_type = F_WRLCK};
  if (::fcntl(file.get(), F_SETLK, &whole) != 0) {
    if (errno == EAGAIN || errno == EACCES) return fail(Code::conflict, "another process holds {}", path);
    return system_failure("cannot lock " + path);
  }
  // The holder's name is only a hint, and a full disk should not keep a server from starting.
  if (::ftruncate(file.get(), 0) == 0) (void)write_all(file.get(), path, holder);
  return file;
}

std::optional<int> lock_holder(const std::string& path) {
  const FileDescriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock whole{.l_type = F_WRLCK};
  const bool is_held = file && ::fcntl(file.get(), F_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
  // A process in another pid namespace shows as 0, which to kill() would mean our whole group.
  return is_held && whole.l_pid > 0 ? std::optional(whole.l_pid) : std::nullopt;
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

Result<Strings> names_in_folder(const std::string& folder) {
  Strings names;
  std::error_code error;
  for (fs::directory_iterator at(folder, error); !error && at != fs::end(at); at.increment(error))
    names.push_back(at->path().filename());
  if (error) return fail(Code::failed, "cannot read the folder {}: {}", folder, error.message());
  std::ranges::sort(names);
  return names;
}

}  // namespace drover
