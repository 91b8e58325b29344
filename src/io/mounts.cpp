#include "io/mounts.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "io/files.hpp"
#include "io/process.hpp"
#include "io/socket.hpp"

namespace drover {
namespace {

/// Removing fails while something is mounted there, so this cannot reach what was.
Result<> unbind(const std::string& target) {
  while (::umount2(target.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) == 0) continue;
  return ::remove(target.c_str()) == 0 || errno == ENOENT ? Result<>() : system_failure("cannot remove " + target);
}

Result<> bind_opened(const FileDescriptor& source, const std::string& target, unsigned long flags) {
  struct stat found{};
  if (::fstat(source.get(), &found) != 0) return system_failure("cannot open it");
  TRY(unbind(target));
  TRY(make_private_folder(std::filesystem::path(target).parent_path()));
  const int made = S_ISDIR(found.st_mode) ? ::mkdir(target.c_str(), 0700) : ::mknod(target.c_str(), S_IFREG, 0);
  const std::string opened = fmt::format("/proc/thread-self/fd/{}", source.get());
  if (made != 0 || ::mount(opened.c_str(), target.c_str(), nullptr, flags, nullptr) != 0)
    return system_failure("cannot mount it at " + target);
  return {};
}

/// Makes this thread alone reach files as a user, for as long as it lives.
class FileSystemIds {
 public:
  explicit FileSystemIds(const OpenAs& ids)
      : gid_before_(static_cast<gid_t>(::setfsgid(ids.gid))), uid_before_(static_cast<uid_t>(::setfsuid(ids.uid))) {}
  FileSystemIds(const FileSystemIds&) = delete;
  FileSystemIds& operator=(const FileSystemIds&) = delete;
  ~FileSystemIds() {
    ::setfsuid(uid_before_);
    ::setfsgid(gid_before_);
  }

 private:
  gid_t gid_before_;
  uid_t uid_before_;
};

Result<FileDescriptor> open_without_links(const std::filesystem::path& path, IfMissing choice,
                                          const std::optional<OpenAs>& open_as) {
  if (!path.has_relative_path()) return FileDescriptor(::open("/", O_PATH | O_CLOEXEC));
  const bool is_users_step = open_as && path != open_as->folder;
  TRY_LET(folder, open_without_links(path.parent_path(), choice, is_users_step ? open_as : std::nullopt));
  std::optional<FileSystemIds> ids;
  if (open_as && is_users_step) {
    // The C library's setgroups would change every thread.
    if (::syscall(SYS_setgroups, 0, nullptr) != 0) return system_failure("cannot leave the agent's groups");
    ids.emplace(*open_as);
  }
  // If this fails for any cause but that it exists, so does the next call.
  if (choice == IfMissing::make_folder && ::mkdirat(folder.get(), path.filename().c_str(), 0755) == 0)
    (void)::fchmodat(folder.get(), path.filename().c_str(), 0755, AT_SYMLINK_NOFOLLOW);
  FileDescriptor step(::openat(folder.get(), path.filename().c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat found{};
  if (!step || ::fstat(step.get(), &found) != 0) return system_failure("cannot open " + path.string());
  if (S_ISLNK(found.st_mode)) return fail(Code::failed, "{} has become a link", path.string());
  return step;
}

/// What is made in the folder then goes when the mounts do.
Result<> cover_with_tmpfs(const std::filesystem::path& folder) {
  TRY(make_private_folder(folder));
  struct stat own{};
  struct stat above{};
  if (::stat(folder.c_str(), &own) != 0 || ::stat(folder.parent_path().c_str(), &above) != 0 ||
      (own.st_dev == above.st_dev && ::mount("tmpfs", folder.c_str(), "tmpfs", 0, "mode=700,size=64k") != 0))
    return system_failure("cannot mount a tmpfs at " + folder.string());
  return {};
}

Result<> bind_here(const std::string& root, const std::string& path, const std::string& target) {
  const FileDescriptor top(::open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!top) return system_failure("cannot open " + root);
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  const FileDescriptor source(static_cast<int>(::syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof(how))));
  if (!source && errno == EXDEV) return fail(Code::failed, "a link leads it out of the volume");
  if (!source) return system_failure("cannot open it");
  return bind_opened(source, target, MS_BIND);
}

}  // namespace

Result<> in_mounts_of_listener(const std::string& socket, const std::function<Result<>()>& work) {
  TRY_LET(pid, socket.empty() ? Result<int>(::getpid()) : listener_pid(socket));
  const FileDescriptor mounts(::open(fmt::format("/proc/{}/ns/mnt", pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (!mounts) return system_failure("cannot see the engine's mounts");
  Result<> outcome;
  // A thread of its own enters the namespace, so that the rest of the process stays where it is.
  std::thread([&] {
    block_all_signals();
    const bool has_entered = ::unshare(CLONE_FS) == 0 && ::setns(mounts.get(), CLONE_NEWNS) == 0;
    outcome = has_entered ? work() : system_failure("cannot join the engine's mounts");
  }).join();
  return outcome;
}

Result<> bind_without_links(const std::string& path, IfMissing choice, const std::string& target,
                            const std::optional<OpenAs>& open_as) {
  TRY_LET(source, open_without_links(path, choice, open_as));
  TRY(cover_with_tmpfs(std::filesystem::path(target).parent_path()));
  TRY(bind_opened(source, target, MS_BIND | MS_REC));
  // Or unmounting it would also unmount the host's own mounts below the path.
  if (::mount(nullptr, target.c_str(), nullptr, MS_SLAVE | MS_REC, nullptr) != 0)
    return system_failure("cannot mount it at " + target);
  return {};
}

Result<> bind_beneath(const std::string& socket, const std::string& root, const std::string& path,
                      const std::string& target) {
  return in_mounts_of_listener(socket, [&] { return bind_here(root, path, target); });
}

Result<> unbind_all_in(const std::string& socket, const std::string& folder) {
  return in_mounts_of_listener(socket, [&]() -> Result<> {
    TRY_LET(names, names_in_folder(folder));
    for (const std::string& name : names) TRY(unbind(fmt::format("{}/{}", folder, name)));
    return unbind(folder);
  });
}

}  // namespace drover
