#pragma once

#include <set>

#include "agent/network/host_network.hpp"
#include "wire/directory.hpp"

namespace drover {

/// The user and the group as which HAProxy runs.
inline constexpr int proxy_user = 65534;
/// On loopback, where HAProxy leads on to the `WaitingRoom`. No protocol has it, and only root can take it.
inline constexpr std::int64_t waiting_port = 4;

/// What the host has to say about HAProxy's configuration.
struct ProxyHost {
  std::string control_socket;
  /// That of the `WaitingRoom`. Empty if there is none.
  std::string waiting_socket;
  /// Empty if there are no certificates.
  std::string certificate_list;
  std::set<std::string> certified_hosts;
  std::string thumbprint;
  /// Ports on which something else listens.
  std::set<std::int64_t> taken_ports;
};

/// The ports that the routes need.
std::set<std::int64_t> proxy_ports(const wire::Directory& directory);
/// Empty if there is nothing to listen on. Of users' text it holds only hosts and paths, which admission has held to
/// characters that mean nothing to HAProxy.
std::string haproxy_config(const wire::Directory& directory, const ProxyHost& host);

/// From HAProxy's answer to `show stat`, under such a configuration.
ProxyCounts read_proxy_counts(std::string_view table);

}  // namespace drover
