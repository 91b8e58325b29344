#pragma once

#include "base/subnet.hpp"
#include "base/task.hpp"
#include "base/text.hpp"
#include "io/endpoint.hpp"

namespace drover {

/// One IPv4 address of one of this host's interfaces.
struct Interface {
  std::string name;
  Ipv4 address;
  std::int64_t mtu = 0;
};
std::vector<Interface> interfaces();
/// An interface's index, which is new each time an interface of this name is made. 0 if there is none.
std::uint32_t interface_number(const std::string& name);

struct HostRoute {
  /// None for the default route.
  Subnet destination;
  std::string interface;
};
/// The routes of the main table.
std::vector<HostRoute> host_routes();

/// The address from which this host would reach the server, if that is not on loopback. It sends nothing.
Task<Ipv4> address_toward(Endpoint server);
/// The address of the interface with the default route, or else of the first that is not for containers.
Ipv4 likeliest_address();

enum class Sharing : std::uint8_t { alone, with_our_own };
/// Whether the port could be listened on. `protocol` is "tcp" or "udp"; any other port counts as free.
bool is_port_free(std::string_view protocol, std::int64_t port, Sharing sharing = Sharing::alone);
/// True if something listens on the TCP port. This costs a pass over all of the host's connections.
bool has_tcp_listener(std::int64_t port);

/// Tells the network namespace that we are in from any other on this host.
std::string network_namespace_id();
/// The name of the program that listens on a Unix socket, if that is known to be in the same one. Otherwise empty.
std::string neighbour_behind(const std::string& socket_path);

}  // namespace drover
