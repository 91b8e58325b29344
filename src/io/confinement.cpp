#include "io/confinement.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>

namespace drover {

Result<> detach_thread_from_host_mounts() {
  // The C library reads its list of character converters when it first needs one, as libarchive does. It must not find
  // that list among a container's files.
  static std::once_flag has_read_converters;
  std::call_once(has_read_converters, [] { ::iconv_close(::iconv_open("UTF-8", "ASCII")); });

  if (::unshare(CLONE_FS | CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0)
    return system_failure("cannot make a mount namespace");
  return {};
}

Result<> confine_thread_to(const std::string& folder) {
  TRY(detach_thread_from_host_mounts());
  if (::mount(folder.c_str(), folder.c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
    return system_failure("cannot open " + folder);
  // A container may make a device file, and swap it for a plain one that is about to be read.
  mount_attr no_devices{.attr_set = MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC};
  const bool has_no_devices =
      ::mount_setattr(AT_FDCWD, folder.c_str(), AT_RECURSIVE, &no_devices, sizeof(no_devices)) == 0 ||
      // Before Linux 5.12 only the top mount can be changed.
      ::mount(nullptr, folder.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_NODEV | MS_NOEXEC, nullptr) == 0;
  if (!has_no_devices || ::chroot(folder.c_str()) != 0 || ::chdir("/") != 0)
    return system_failure("cannot enter " + folder);
  ::umask(022);
  return {};
}

Result<FileDescriptor> open_in_root(const std::string& root, const std::string& path, int flags) {
  constexpr int most_tries = 100;
  const FileDescriptor top(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!top) return system_failure("cannot open " + root);
  const open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
                     .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  for (int tries = 1;; ++tries) {
    FileDescriptor opened(static_cast<int>(::syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof(how))));
    if (opened) return opened;
    if (errno == ENOENT || errno == ENOTDIR) return fail(Code::not_found, "there is no {}", quote(path));
    // Any rename or mount on the host meanwhile makes the kernel unsure of a step up.
    if (errno != EAGAIN || tries == most_tries) return system_failure("cannot open " + quote(path));
  }
}

Result<FileDescriptor> open_file_in_root(const std::string& root, const std::string& path) {
  TRY_LET(place, open_in_root(root, path, O_PATH));
  struct stat found{};
  if (::fstat(place.get(), &found) != 0 || !S_ISREG(found.st_mode))
    return fail(Code::failed, "{} is not a plain file", quote(path));
  FileDescriptor file(::open(path_of_descriptor(place).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("cannot read " + quote(path));
  return file;
}

Result<std::string> read_file_in_root(const std::string& root, const std::string& path, std::size_t limit) {
  TRY_LET(file, open_file_in_root(root, path));
  TRY_LET(bytes, read_all(file.get(), path, limit));
  if (bytes.size() > limit) return fail(Code::too_large, "{} has more than {} bytes", quote(path), limit);
  return std::move(bytes);
}

std::string path_of_descriptor(const FileDescriptor& opened) {
  return fmt::format("/proc/thread-self/fd/{}", opened.get());
}

}  // namespace drover
