#pragma once

#include <memory>

#include "base/stream.hpp"
#include "wire/messages.hpp"

namespace drover::wire {

enum class Side : std::uint8_t { server, agent };

std::string encode_message(const Message& message);

/// The one connection between a server and an agent. It carries messages in order, and tunnels for logs, exec and data.
/// A tunnel whose reader is slow holds up only its own writer.
class Channel {
 public:
  Channel(Loop& loop, StreamPtr connection, Side side);
  ~Channel();

  /// Queues the message. A broken connection shows in `receive`.
  void send(const Message& message) { send_encoded(encode_message(message)); }
  void send_encoded(std::string message);
  /// For one that many channels send, which is then in memory only once.
  void send_shared(std::shared_ptr<const std::string> message);
  /// Tunnels flow only while this is being awaited.
  Task<Result<MessagePtr>> receive();
  /// The uptime at which anything last came.
  Duration last_heard() const { return last_heard_; }

  /// Asks for a tunnel, and waits for the other side to accept it. A refusal is `not_found` if the other side gave that
  /// code, and otherwise `conflict`.
  Task<Result<StreamPtr>> attach(Attach request);
  /// For a request that has come. Call it before the next `receive`, then give the tunnel to `answer_attach`.
  StreamPtr tunnel_for(const Attach& request);

 private:
  struct Shared;
  class Tunnel;

  Task<> write_queued();

  Loop& loop_;
  StreamPtr connection_;
  StreamReader reader_;
  std::shared_ptr<Shared> shared_;
  /// Even for a server and odd for an agent.
  std::int64_t last_tunnel_;
  Duration last_heard_;
  Scope writer_;
};

Task<Result<>> answer_attach(Stream& tunnel, Result<> verdict);

}  // namespace drover::wire
