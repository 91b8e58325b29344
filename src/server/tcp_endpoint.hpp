#pragma once

#include "io/endpoint.hpp"
#include "io/socket.hpp"

namespace drover {

/// The flags of `drover server` that say where other hosts reach it.
struct ListenSettings {
  /// Empty for a server that only its own host can reach.
  std::string listen;
  std::string advertise;
  /// The address of this host's node, if one was given.
  std::string node_address;
  /// Whether other servers share the store, and so must be able to relay to this one.
  bool has_peers = false;
};

/// The TCP side of a server.
struct TcpEndpoint {
  /// Null if it has none.
  std::unique_ptr<Listener> listener;
  /// For other hosts and other servers to use. Empty if it has no listener.
  std::string address;
  /// For its certificate.
  Strings hosts{"localhost"};
  /// What the listener is bound to.
  Endpoint bound;
  ListenSettings settings;
};

Task<Result<TcpEndpoint>> open_tcp_endpoint(ListenSettings settings);

}  // namespace drover
