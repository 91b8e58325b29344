#include "wire/channel.hpp"

#include <deque>

#include "base/encoding.hpp"
#include "base/waiting.hpp"

namespace drover::wire {
namespace {

/// Frames below these are messages. A tunnel's frame starts with its number, in four bytes.
enum class TunnelFrame : std::uint8_t { data = 128, taken, finished, closed };

/// How many pieces may be unread at the other end.
constexpr std::size_t window = 16;
constexpr std::size_t piece_size = 32U << 10U;

/// The first piece on a tunnel answers the Attach. It is one of these, and for a refusal, the message after it.
constexpr std::string_view accepted = "+";
constexpr std::string_view refused = "-";
constexpr std::string_view refused_as_missing = "?";
/// A side that leaves this much unread has stopped reading. Once it connects again it is told everything anew.
constexpr std::size_t most_unsent_bytes = 64U << 20U;

template <std::size_t Number = 0>
Result<MessagePtr> decode_message(const Frame& frame) {
  if constexpr (Number == std::variant_size_v<Message>) {
    return fail(Code::bad_request, "a message of the unknown type {}", frame.channel);
  } else {
    if (frame.channel != Number) return decode_message<Number + 1>(frame);
    TRY_LET(message, decode<std::variant_alternative_t<Number, Message>>(frame.payload, "message"));
    return std::make_unique<Message>(std::move(message));
  }
}

}  // namespace

/// What tunnels need, since they may outlive the channel.
struct Channel::Shared {
  /// These go first.
  std::vector<std::shared_ptr<const std::string>> ahead;
  std::string queued;
  Signal has_queued;
  std::map<std::uint32_t, Tunnel*> tunnels;
  /// Of the messages that wait. Tunnels have their windows.
  std::size_t unsent_bytes = 0;
  bool has_overflowed = false;

  /// Whether a message of this size may be queued. After the first that may not, none may.
  bool admit(std::size_t size) {
    has_overflowed |= unsent_bytes > most_unsent_bytes;
    unsent_bytes += size;
    return !has_overflowed;
  }
};

class Channel::Tunnel final : public Stream {
 public:
  Tunnel(std::shared_ptr<Shared> shared, std::int64_t number)
      : shared_(std::move(shared)), number_(static_cast<std::uint32_t>(number)) {
    // A number that is in use can only come from a broken peer.
    closed_ = !shared_->tunnels.emplace(number_, this).second;
  }
  ~Tunnel() override {
    send(TunnelFrame::closed);
    if (Tunnel* const* known = lookup(shared_->tunnels, number_); known != nullptr && *known == this)
      shared_->tunnels.erase(number_);
  }

  Task<Result<std::string>> read() override {
    while (unread_.empty() && !finished_ && !closed_) co_await changed_.wait();
    if (unread_.empty()) co_return finished_ ? Result<std::string>() : lost();
    std::string piece = std::move(unread_.front());
    unread_.pop_front();
    send(TunnelFrame::taken);
    co_return piece;
  }

  Task<Result<>> write(std::string_view bytes) override {
    for (; !bytes.empty(); bytes.remove_prefix(std::min(bytes.size(), piece_size))) {
      while (in_flight_ == window && !closed_) co_await changed_.wait();
      if (closed_) co_return lost();
      ++in_flight_;
      send(TunnelFrame::data, bytes.substr(0, piece_size));
    }
    co_return {};
  }

  void finish_writing() override { send(TunnelFrame::finished); }

  void take(TunnelFrame type, std::string_view bytes = {}) {
    if (type == TunnelFrame::data && unread_.size() < window) {
      unread_.emplace_back(bytes);
    } else if (type == TunnelFrame::taken && in_flight_ > 0) {
      --in_flight_;
    } else if (type == TunnelFrame::finished) {
      finished_ = true;
    } else {
      closed_ = true;
    }
    changed_.notify();
  }

 private:
  static Failure lost() { return fail(Code::unavailable, "the stream between the server and the node was closed"); }

  void send(TunnelFrame type, std::string_view bytes = {}) {
    if (closed_) return;
    std::string payload;
    append_big_endian(payload, number_);
    shared_->queued += encode_frame(static_cast<std::uint8_t>(type), payload.append(bytes));
    shared_->has_queued.notify();
  }

  std::shared_ptr<Shared> shared_;
  std::uint32_t number_;
  std::deque<std::string> unread_;
  std::size_t in_flight_ = 0;
  bool finished_ = false;
  bool closed_ = false;
  Signal changed_;
};

Channel::Channel(Loop& loop, StreamPtr connection, Side side)
    : loop_(loop),
      connection_(std::move(connection)),
      reader_(*connection_),
      shared_(std::make_shared<Shared>()),
      last_tunnel_(side == Side::server ? 0 : 1),
      last_heard_(loop.uptime()),
      writer_(loop) {
  writer_.spawn(write_queued());
}

Channel::~Channel() {
  for (const auto& [number, tunnel] : shared_->tunnels) tunnel->take(TunnelFrame::closed);
}

Task<> Channel::write_queued() {
  while (true) {
    while (shared_->queued.empty() && shared_->ahead.empty()) co_await shared_->has_queued.wait();
    shared_->unsent_bytes = 0;
    const auto ahead = std::exchange(shared_->ahead, {});
    const std::string bytes = std::exchange(shared_->queued, {});
    for (const auto& message : ahead) {
      // In pieces, since a connection may copy what it is given.
      for (std::size_t at = 0; at < message->size(); at += piece_size) {
        if (!co_await connection_->write(std::string_view(*message).substr(at, piece_size))) co_return;
      }
    }
    if (!bytes.empty() && !co_await connection_->write(bytes)) co_return;
  }
}

std::string encode_message(const Message& message) {
  return encode_frame(static_cast<std::uint8_t>(message.index()),
                      std::visit([](const auto& held) { return encode(held); }, message));
}

void Channel::send_encoded(std::string message) {
  if (!shared_->admit(message.size())) return;
  if (shared_->queued.empty()) {
    shared_->queued = std::move(message);
  } else {
    shared_->queued += message;
  }
  shared_->has_queued.notify();
}

void Channel::send_shared(std::shared_ptr<const std::string> message) {
  if (!shared_->admit(message->size())) return;
  if (!shared_->queued.empty())
    shared_->ahead.push_back(std::make_shared<const std::string>(std::exchange(shared_->queued, {})));
  shared_->ahead.push_back(std::move(message));
  shared_->has_queued.notify();
}

Task<Result<MessagePtr>> Channel::receive() {
  while (true) {
    CO_TRY_LET(frame, co_await reader_.frame());
    if (!frame) co_return fail(Code::unavailable, "the connection was closed");
    if (shared_->has_overflowed) co_return fail(Code::unavailable, "the other side does not read what it is sent");
    last_heard_ = loop_.uptime();
    if (frame->channel < static_cast<std::uint8_t>(TunnelFrame::data)) co_return decode_message(*frame);
    if (frame->payload.size() < 4) co_return fail(Code::bad_request, "a tunnel's frame has no number");
    if (Tunnel* const* tunnel = lookup(shared_->tunnels, read_big_endian(frame->payload))) {
      (*tunnel)->take(static_cast<TunnelFrame>(frame->channel), std::string_view(frame->payload).substr(4));
    }
  }
}

Task<Result<StreamPtr>> Channel::attach(Attach request) {
  request.tunnel = last_tunnel_ += 2;
  StreamPtr tunnel = tunnel_for(request);
  send(request);
  CO_TRY_LET(verdict, co_await tunnel->read());
  if (verdict == accepted) co_return tunnel;
  co_return fail(verdict.starts_with(refused_as_missing) ? Code::not_found : Code::conflict, "{}",
                 verdict.empty() ? verdict : verdict.substr(1));
}

StreamPtr Channel::tunnel_for(const Attach& request) { return std::make_unique<Tunnel>(shared_, request.tunnel); }

Task<Result<>> answer_attach(Stream& tunnel, Result<> verdict) {
  std::string answer(accepted);
  if (!verdict)
    answer =
        std::string(verdict.error().code == Code::not_found ? refused_as_missing : refused) + verdict.error().message;
  CO_TRY(co_await tunnel.write(answer));
  co_return verdict;
}

}  // namespace drover::wire
