#pragma once

#include "base/waiting.hpp"
#include "io/socket.hpp"
#include "io/tls.hpp"
#include "wire/messages.hpp"

namespace drover {

/// A port on which a node waits for the one other node that is to send it a volume or an image. The connection has TLS,
/// with a key that is made for it alone.
class PeerListener {
 public:
  static Result<PeerListener> open(Loop& loop, const std::string& address);

  const wire::Rendezvous& rendezvous() const { return rendezvous_; }
  /// Waits for a connection that knows the secret, and then closes the port.
  Task<Result<StreamPtr>> accept();

 private:
  Task<> admit(StreamPtr connection);

  std::unique_ptr<Listener> listener_;
  Tls tls_;
  wire::Rendezvous rendezvous_;
  StreamPtr admitted_;
  Signal has_admitted_;
};

Task<Result<StreamPtr>> dial_peer(wire::Rendezvous rendezvous);

}  // namespace drover
