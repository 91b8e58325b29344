#pragma once

#include <map>
#include <vector>

#include "base/subnet.hpp"
#include "io/event_loop.hpp"
#include "io/mac_address.hpp"

namespace drover {

/// The addresses of the container's end of a veth pair.
struct PortOwner {
  MacAddress mac;
  Ipv4 address;
  /// The host's ends of the container's other interfaces. It may answer from `address` through one of those.
  std::vector<std::uint32_t> other_ports;
};
/// The owner of each port, by the interface number of the host's end.
using BridgePorts = std::map<std::uint32_t, PortOwner>;

/// The ports of a bridge whose other end is in another network namespace and has an address. It asks the kernel, so it
/// knows a container before that has started, and needs no engine. Ports in `known` keep their owners from there, and
/// a new one is allowed hairpins. Those of `wire_into_bridge` are left out. It takes root, and may block for a moment.
Result<BridgePorts> read_bridge_ports(const std::string& bridge, const BridgePorts& known);

/// Tells when an interface or an address has changed, on this host or in one of its containers.
class LinkChanges {
 public:
  static Result<std::unique_ptr<LinkChanges>> open(Loop& loop);
  LinkChanges(Loop& loop, int fd) : socket_(loop, fd) {}

  /// Waits until there has been a change since the last call returned.
  Task<> next();

 private:
  Pollable socket_;
};

}  // namespace drover
