#pragma once

#include "base/json.hpp"

namespace drover {

/// The `linux.seccomp` of an OCI configuration. It allows only the system calls that a Docker Engine's default profile
/// allows to a container with these capabilities.
json::object seccomp_filter_for(const Strings& capabilities);

}  // namespace drover
