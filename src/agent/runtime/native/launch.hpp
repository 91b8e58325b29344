#pragma once

#include "agent/runtime/native/context.hpp"
#include "agent/runtime/native/log_files.hpp"
#include "agent/runtime/native/oci_programs.hpp"
#include "agent/runtime/native/oci_spec.hpp"

namespace drover {

// The steps of a container's start that block. They change the mounts of the calling thread, so each belongs in a job
// of `JobThreads`.

struct Launch {
  std::shared_ptr<const ContainerRecord> container;
  NativeFolders folders;
  OciPrograms programs;
  Monitored process;
  /// `root` and `user` are filled in on the way.
  RunSetting setting;
  /// Empty volumes are filled from the image only at the first start.
  bool is_first = false;
};

/// Mounts the container's image, has the OCI runtime set the container up, and wires it. Gives the id of its first
/// process, which waits for `OciPrograms::start`. The image stays mounted only where conmon sees it, so the host has
/// nothing to unmount.
Result<int> set_up_run(Launch launch);

/// Mounts the image, with the container's own changes over it, for the calling thread alone. Gives the folder.
Result<std::string> mount_container_root(const NativeFolders& folders, const ContainerRecord& container);

/// Writes `hosts`, `hostname` and `resolv.conf` into the folder.
Result<> write_network_files(const ContainerRecord& container, const std::string& folder);

}  // namespace drover
