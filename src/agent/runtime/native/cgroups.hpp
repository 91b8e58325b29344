#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// The cgroup of one run of a native container, in version 1 or 2 of the kernel's interface.
class Cgroup {
 public:
  explicit Cgroup(std::string_view run_id) : path_(fmt::format("/drover/{}", run_id)) {}

  const std::string& path() const { return path_; }
  Result<Consumption> consumption() const;
  std::int64_t count_processes() const;
  /// The file by which the processes are frozen or thawed, and what to write to it.
  std::pair<std::string, std::string> freezer_setting(bool freezes) const;
  /// Whether the last of them has come to a halt.
  bool is_frozen() const;

 private:
  std::string read(std::string_view controller, std::string_view file) const;

  std::string path_;
};

bool has_cgroups_v2();

/// The `linux.resources` of an OCI configuration for the limits of a `HostConfig`, without the devices.
json::object resources_for(Peek host_config);

/// Where both versions are mounted, crun refuses to work. This hides the second from the calling thread, which must
/// have mounts of its own.
void hide_hybrid_cgroups();

}  // namespace drover
