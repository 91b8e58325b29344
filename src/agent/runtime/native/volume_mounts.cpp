#include "agent/runtime/native/volume_mounts.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/endpoint.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

bool is_mount_point(const std::string& folder) {
  struct statx found{};
  return ::statx(AT_FDCWD, folder.c_str(), AT_STATX_DONT_SYNC, 0, &found) == 0 &&
         (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

}  // namespace

Result<> check_volume_options(const NameMap<std::string>& options) {
  for (const auto& [name, value] : options) {
    if (!is_among(name, "type device o"))
      return fail(Code::invalid, "a volume has no option {}; there are type, device and o", quote(name));
  }
  if (!options.empty() && (!options.contains("type") || !options.contains("device")))
    return fail(Code::invalid, "a volume with options needs both type and device");
  return {};
}

Task<Result<>> mount_by_options(JobThreads& threads, NameMap<std::string> options, std::string folder) {
  static const NameMap<unsigned long> known_flags{{"defaults", 0},
                                                  {"rw", 0},
                                                  {"async", 0},
                                                  {"exec", 0},
                                                  {"suid", 0},
                                                  {"dev", 0},
                                                  {"ro", MS_RDONLY},
                                                  {"nosuid", MS_NOSUID},
                                                  {"nodev", MS_NODEV},
                                                  {"noexec", MS_NOEXEC},
                                                  {"sync", MS_SYNCHRONOUS},
                                                  {"noatime", MS_NOATIME},
                                                  {"nodiratime", MS_NODIRATIME},
                                                  {"relatime", MS_RELATIME},
                                                  {"bind", MS_BIND},
                                                  {"rbind", MS_BIND | MS_REC}};
  if (is_mount_point(folder)) co_return {};
  unsigned long flags = 0;
  Strings data;
  for (const std::string_view option : split(options["o"], ',')) {
    if (const unsigned long* flag = lookup(known_flags, option)) {
      flags |= *flag;
    } else if (option.starts_with("addr=")) {
      // The kernel looks up no names.
      const Result<Strings> addresses = co_await resolve(std::string(option.substr(5)));
      if (!addresses) co_return fail(Code::failed, "{}", addresses.error().message);
      data.push_back("addr=" + addresses->front());
    } else if (!option.empty()) {
      data.emplace_back(option);
    }
  }
  co_return co_await threads.run<Result<>>(
      [device = options["device"], type = options["type"], folder, flags, text = join(data, ",")]() -> Result<> {
        if (::mount(device.c_str(), folder.c_str(), type.c_str(), flags, text.c_str()) != 0)
          return system_failure("cannot mount " + quote(device));
        // A bind takes its flags only in a second call.
        if ((flags & MS_BIND) == 0 || (flags & ~(MS_BIND | MS_REC)) == 0 ||
            ::mount(nullptr, folder.c_str(), nullptr, flags | MS_REMOUNT, nullptr) == 0)
          return {};
        const Failure failure = system_failure("cannot set the options of " + quote(device));
        ::umount2(folder.c_str(), MNT_DETACH);
        return failure;
      });
}

Result<> unmount_volume(const std::string& folder) {
  ::umount2(folder.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW);
  // Each conmon has a copy of the host's mounts. Removing the folder takes the mount out of those too.
  if (::rmdir(folder.c_str()) != 0 && errno != ENOENT) return system_failure("cannot unmount " + folder);
  return make_public_folder(folder);
}

}  // namespace drover
