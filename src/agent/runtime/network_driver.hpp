#pragma once

#include "base/subnet.hpp"
#include "base/task.hpp"
#include "io/wiring.hpp"
#include "wire/messages.hpp"

namespace drover {

/// The bridge that the routed containers of a node are on.
struct BridgeSpec {
  /// What a `SandboxInterface` calls it.
  std::string network;
  /// It exists already.
  Bridge device;
  /// The node's.
  Labels labels;
};

/// The networks inside one runtime. What joins them across nodes is `HostNetwork`. Errors are as for `Runtime`.
class NetworkDriver {
 public:
  virtual ~NetworkDriver() = default;

  /// Creates the network unless it is there for this Network. That of an earlier Network with the name gives way, and
  /// one that Drover did not make is an error.
  virtual Task<Result<>> create_network(wire::NetworkOrders network, Labels labels) = 0;
  /// Removes the network only if it is that of the Network with this uid.
  virtual Task<Result<>> remove_network(std::string name, std::string uid) = 0;
  /// Lets containers be put on the bridge. The runtime must neither masquerade nor drop what is routed to it.
  virtual Task<Result<>> ensure_bridge(BridgeSpec bridge) = 0;
  /// Gives the sandbox with these labels exactly these aliases on the network, which may cut its connections there.
  /// False if there is no such sandbox yet.
  virtual Task<Result<bool>> set_aliases(Labels having, std::string network, Strings aliases) = 0;
  /// Puts a stopped container back on the agent's networks after those were made anew. False if it was on none.
  virtual Task<Result<bool>> rejoin_own_networks(std::string id) = 0;
};

}  // namespace drover
