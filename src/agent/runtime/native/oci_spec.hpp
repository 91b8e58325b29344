#pragma once

#include "agent/runtime/native/process_user.hpp"
#include "agent/runtime/native/record.hpp"

namespace drover {

/// What one run of a container is given on this host.
struct RunSetting {
  std::string cgroup;
  /// Where its image is mounted.
  std::string root;
  ProcessUser user;
  std::string hostname;
  /// The folder with its `hosts`, `hostname` and `resolv.conf`.
  std::string network_files;
  /// The path of its sandbox's network namespace, or empty.
  std::string network_namespace;
  /// The folders of its volumes, by name.
  NameMap<std::string> volumes;
  /// The pause program, for a container with `Init`.
  std::string init_program;
  std::string apparmor_profile;
};

/// The `config.json` of the run, by the OCI runtime specification.
Result<json::object> oci_spec_for(const ContainerRecord& container, const RunSetting& setting);

json::object oci_user(const ProcessUser& user);
/// Adds what every process expects to `lines`, unless they have it.
json::array oci_environment(Strings lines, const std::string& hostname, const ProcessUser& user, bool has_terminal);

}  // namespace drover
