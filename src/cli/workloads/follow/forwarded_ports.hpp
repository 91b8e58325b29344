#pragma once

#include "cli/client/client.hpp"
#include "io/socket.hpp"

namespace drover {

/// The ports of `--forward`. They are on this machine's loopback only, since a notebook runs code for whoever reaches
/// it.
class ForwardedPorts {
 public:
  /// Each word is PORT, LOCAL:PORT or :PORT. It listens at once, so that a port that is taken is found out before a Job
  /// is queued.
  static Result<ForwardedPorts> listen(Loop& loop, const Strings& words);

  /// Gives the replica that a new connection is to go to. Its name is empty while none runs.
  using Destination = std::function<Target()>;
  /// Says where the ports are, and serves them until it is cancelled.
  Task<> serve(Client& client, Destination destination);
  /// Fails if the caller may not reach the replica's ports.
  Task<Result<>> check_access(Client& client, Target replica) const;

 private:
  struct Port {
    std::vector<std::unique_ptr<Listener>> listeners;
    std::string remote;
  };

  Task<> pass_on(Client& client, Target replica, std::string port, StreamPtr connection);

  std::vector<Port> ports_;
  /// A browser tries again and again, and one complaint is enough.
  std::string last_complaint_;
};

}  // namespace drover
