#include "agent/runtime/native/container_files.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include "agent/runtime/container_process.hpp"
#include "agent/runtime/native/launch.hpp"
#include "io/confinement.hpp"

namespace drover {
namespace {

Result<> enter_running(const FileDescriptor& mounts) {
  TRY(detach_thread_from_host_mounts());
  if (::setns(mounts.get(), CLONE_NEWNS) != 0) return system_failure("cannot enter the container");
  return confine_thread_to("/");
}

/// A mount point that is missing has never been mounted on, so the container has put nothing there.
Result<> mount_into(const std::string& root, const ContainerMount& mount) {
  const Result<FileDescriptor> target = open_in_root(root, mount.target, O_PATH);
  if (!target || !exists(mount.source)) return {};
  if (::mount(mount.source.c_str(), path_of_descriptor(*target).c_str(), nullptr, MS_BIND | MS_REC, nullptr) != 0)
    return system_failure("cannot mount " + quote(mount.target));
  if (!mount.read_only) return {};
  TRY_LET(mounted, open_in_root(root, mount.target, O_PATH));
  if (::mount(nullptr, path_of_descriptor(mounted).c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr) != 0)
    return system_failure("cannot mount " + quote(mount.target));
  return {};
}

Result<> enter_stopped(const NativeFolders& folders, const ContainerRecord& container,
                       const std::vector<ContainerMount>& mounts) {
  TRY_LET(root, mount_container_root(folders, container));
  for (const ContainerMount& mount : mounts) TRY(mount_into(root, mount));
  if (container.host_config()["ReadonlyRootfs"].is_true() &&
      ::mount(nullptr, root.c_str(), nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY, nullptr) != 0)
    return system_failure("cannot mount its image");
  return confine_thread_to(root);
}

}  // namespace

Confine confined_to_container(const NativeFolders& folders, const NativeVolumes& volumes,
                              const NativeContainer& container) {
  const auto own = std::make_shared<FileDescriptor>(
      ::open(fmt::format("/proc/{}/ns/mnt", container.run.pid).c_str(), O_RDONLY | O_CLOEXEC));
  if (*own && proc_folder_of(container.facts())) return [own] { return enter_running(*own); };
  std::vector<ContainerMount> mounts = container.record->mounts();
  std::erase_if(mounts, [](const ContainerMount& mount) { return mount.type == DockerMount::Type::tmpfs; });
  for (ContainerMount& mount : mounts) {
    if (mount.type != DockerMount::Type::volume) continue;
    // A volume with options is not mounted now, and nothing may be written to the folder beneath it.
    const NativeVolume* volume = lookup(volumes.all(), mount.source);
    mount.read_only |= volume != nullptr && !volume->options.empty();
    mount.source = volumes.data_folder(mount.source);
  }
  return [folders, record = container.record, mounts] { return enter_stopped(folders, *record, mounts); };
}

}  // namespace drover
