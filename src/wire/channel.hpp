#pragma once

#include <memory>

#include "base/stream.hpp"
#include "wire/messages.hpp"

namespace drover::wire {

/// The one connection between a server and an agent. It carries messages in order, and tunnels for logs and exec.
/// A tunnel whose reader is slow holds up only its own writer.
class Channel {
 public:
  Channel(Loop& loop, StreamPtr connection);
  ~Channel();

  /// Queues the message. A broken connection shows in `receive`.
  void send(const Message& message);
  /// Tunnels flow only while this is being awaited.
  Task<Result<Message>> receive();

  /// The server's side: asks for a tunnel, and waits for the agent to accept or refuse it.
  Task<Result<StreamPtr>> attach(Attach request);
  /// The agent's side. Call it before the next `receive`, then give the tunnel to `answer_attach`.
  StreamPtr tunnel_for(const Attach& request);

 private:
  struct Shared;
  class Tunnel;

  Task<> write_queued();

  StreamPtr connection_;
  StreamReader reader_;
  std::shared_ptr<Shared> shared_;
  std::int64_t tunnels_opened_ = 0;
  Scope writer_;
};

Task<Result<>> answer_attach(Stream& tunnel, Result<> verdict);

}  // namespace drover::wire
