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

/// Whether the feed of names has all that the member may ask for. The names on a Network and of links depend on who
/// asks.
bool needs_only_service_names(const wire::Member& member);

/// For a container of the namespace `ns` that asks `servers`, which serve that feed.
Result<std::string> resolv_conf_for_feed(const std::vector<Ipv4>& servers, std::string_view ns,
                                         const ContainerDns& dns);

}  // namespace drover
