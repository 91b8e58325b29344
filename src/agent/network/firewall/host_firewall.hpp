#pragma once

#include "base/task.hpp"
#include "base/text.hpp"

namespace drover {

/// The shell command that opens a UDP port in the firewall that this host runs: ufw, firewalld, or else its own chains
/// of nftables or iptables. It only looks; opening the port is the admin's to do.
Task<std::string> command_to_open(std::int64_t udp_port);

}  // namespace drover
