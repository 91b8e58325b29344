#pragma once

#include "base/json.hpp"

namespace drover {

/// Puts the sysctls of a container's first interface where an engine of this API version takes them: in
/// `HostConfig.Sysctls` under the name eth0 before 1.46, and in its endpoint's `DriverOpts` from then on.
void place_interface_sysctls(json::object& body, std::int64_t api_version);

/// Whether a start has failed because the container was made for an older engine, which had eth0 in place by the time
/// that it wrote `HostConfig.Sysctls`.
bool is_refusal_of_interface_sysctl(std::string_view message);

}  // namespace drover
