#pragma once

#include "agent/network/topology.hpp"

namespace drover {

/// What one view's dnsmasq reads again on SIGHUP.
struct NameFiles {
  std::string hosts;
  std::string servers;
};

/// A link comes first. A name in a Network comes before a Service's, that before a replica's, and that before a fixed
/// one.
NameFiles names_for(const Topology& topology, const View& view);

/// For a container that asks `resolver`. `dns` has the container's own settings, and `hosts_own` is the host's file.
Result<std::string> resolv_conf(Ipv4 resolver, const ContainerDns& dns, std::string_view hosts_own);

}  // namespace drover
