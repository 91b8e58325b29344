#pragma once

#include "base/json.hpp"
#include "base/subnet.hpp"
#include "io/mac_address.hpp"
#include "io/netlink.hpp"

namespace drover {

// Joins network namespaces to a bridge by netlink, with no child process. All of it takes root, and blocks.

/// The start of the name of each port that `wire_into_bridge` makes.
inline constexpr std::string_view wired_port_prefix = "drover_";

struct Bridge {
  std::string name;
  Subnet subnet;
  Ipv4 gateway;
  std::int64_t mtu = 0;
};

/// A container's one interface.
struct Wiring {
  Bridge bridge;
  Ipv4 address;

  /// On one line, for a label.
  std::string text() const;
  static std::optional<Wiring> parse(std::string_view text);
};

/// The interface as the Docker API describes a container's on a network. With no wiring, as that of one that has
/// stopped.
json::object docker_endpoint_of(const std::optional<Wiring>& wiring);

/// A port's name and its MAC address follow from its IP address. So an address has one port at most, the packet filter
/// can know a port before it exists, and no neighbour has to learn anew when a container restarts.
std::string wired_port_of(Ipv4 address);
/// The same that a Docker Engine before 28 would choose.
MacAddress wired_mac_of(Ipv4 address);

/// Makes the bridge unless it is there, and puts every wired port on it. `owner` tells this node's bridge from one
/// that another has left on the host, which gives way only if it has no wired ports.
Result<> build_bridge(const Bridge& bridge, const std::string& owner);

/// Gives the network namespace its `eth0`, its address and its default route. Whatever else has the address loses its
/// port. Gives false if the namespace had the interface already.
Result<bool> wire_into_bridge(const FileDescriptor& network_namespace, const Wiring& wiring);

/// Runs `work` with the calling thread in the network namespace. Sockets that it opens stay there.
Result<> in_network_namespace(const FileDescriptor& network_namespace, const std::function<Result<>()>& work);

/// The kernel's message about each interface.
Result<Strings> list_links(const Netlink& netlink);
/// Lets the bridge send a container's packet back to it, as when a Service leads a replica to itself.
Result<> allow_hairpin(const Netlink& netlink, std::string_view port);

}  // namespace drover
