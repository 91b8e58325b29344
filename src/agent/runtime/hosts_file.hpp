#pragma once

#include "base/json.hpp"
#include "base/subnet.hpp"

namespace drover {

/// Stands for the node's own address in `ExtraHosts`.
inline constexpr std::string_view host_gateway = "host-gateway";

/// A container's /etc/hosts, with the lines that a Docker Engine gives one. `config` has its `Hostname` and
/// `Domainname`. `address` is unset if it has no network.
Result<std::string> hosts_file_for(Peek config, Peek host_config, Ipv4 address, Ipv4 gateway);
/// Only the lines for its `ExtraHosts`.
Result<std::string> extra_host_lines(Peek host_config, Ipv4 gateway);

}  // namespace drover
