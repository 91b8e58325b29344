#pragma once

#include "agent/runtime/native/record.hpp"
#include "base/task.hpp"

namespace drover {

/// Loads the profile for containers where the kernel has AppArmor, and gives its name. Empty without AppArmor.
Task<Result<std::string>> load_apparmor_profile();

/// Adds to an OCI configuration what confines the container: its capabilities, its seccomp filter, its AppArmor
/// profile, and the parts of /proc and /sys that it must not see or change. `profile` is from `load_apparmor_profile`.
Result<> add_confinement(const ContainerRecord& container, const std::string& profile, json::object& spec);

}  // namespace drover
