#include "io/websocket.hpp"

#include <openssl/sha.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "base/waiting.hpp"

namespace drover {
namespace {

// The framing is that of RFC 6455. Beast's needs a socket of Asio, and a reply's stream may be relayed by a server.
enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };
constexpr std::size_t largest_client_frame = 1U << 20U;

std::string websocket_frame(Opcode opcode, std::string_view payload) {
  const std::size_t size = payload.size();
  const unsigned length_bytes = size < 126 ? 0 : (size <= 0xffff ? 2 : 8);
  std::string frame{static_cast<char>(0x80U | static_cast<unsigned>(opcode)),
                    static_cast<char>(length_bytes == 0 ? size : (length_bytes == 2 ? 126 : 127))};
  for (unsigned i = 0; i < length_bytes; ++i) frame += static_cast<char>(size >> (8U * (length_bytes - 1 - i)));
  return frame.append(payload);
}

struct ClientFrame {
  Opcode opcode;
  std::string payload;
};

/// Takes the first frame off `unread`. Nothing if that has not all come.
Result<std::optional<ClientFrame>> take_client_frame(std::string& unread) {
  constexpr std::size_t mask_size = 4;
  if (unread.size() < 2) return std::nullopt;
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(unread[at]); };
  if ((byte(1) & 0x80U) == 0) return fail(Code::bad_request, "a client's frame must be masked");
  std::uint64_t size = byte(1) & 0x7fU;
  const std::size_t mask = 2 + (size < 126 ? 0 : (size == 126 ? 2 : 8));
  if (unread.size() < mask + mask_size) return std::nullopt;
  if (mask > 2) size = 0;
  for (std::size_t at = 2; at < mask; ++at) size = (size << 8U) | byte(at);
  if (size > largest_client_frame) return fail(Code::too_large, "a frame is larger than the limit of 1 MiB");
  if (unread.size() < mask + mask_size + size) return std::nullopt;
  ClientFrame frame{static_cast<Opcode>(byte(0) & 0x0fU), unread.substr(mask + mask_size, size)};
  for (std::size_t i = 0; i < size; ++i)
    frame.payload[i] = static_cast<char>(static_cast<std::uint8_t>(frame.payload[i]) ^ byte(mask + (i % mask_size)));
  unread.erase(0, mask + mask_size + size);
  return frame;
}

/// What is read from it and written to it are the frames on the client's connection.
class WebSocket final : public Stream {
 public:
  WebSocket(std::string_view greeting, StreamPtr bytes, bool takes_input)
      : unsent_(websocket_frame(Opcode::text, greeting)), bytes_(std::move(bytes)), takes_input_(takes_input) {}

  Task<Result<std::string>> read() override {
    if (!unsent_.empty() || has_sent_close_) co_return std::exchange(unsent_, {});
    Result<std::string> piece;
    if (bytes_) piece = co_await unless(until_closing(), {}, bytes_->read());
    if (piece && !piece->empty()) co_return websocket_frame(Opcode::binary, *piece);
    has_sent_close_ = true;
    // The codes 1000 and 1011: a normal end, and a failure of the server.
    co_return websocket_frame(Opcode::close, piece || is_closing_ ? "\x03\xe8" : "\x03\xf3");
  }

  Task<Result<>> write(std::string_view bytes) override {
    if (!is_closing_) unread_ += bytes;
    while (!is_closing_) {
      const Result<std::optional<ClientFrame>> taken = take_client_frame(unread_);
      const std::optional<ClientFrame> frame = taken.value_or(ClientFrame{Opcode::close});
      if (!frame) break;
      if (frame->opcode == Opcode::close) finish_writing();
      if (frame->opcode == Opcode::ping && unsent_.empty()) unsent_ = websocket_frame(Opcode::pong, frame->payload);
      if (frame->opcode < Opcode::close && takes_input_) CO_TRY(co_await bytes_->write(frame->payload));
    }
    co_return {};
  }

  /// A WebSocket is never half closed.
  void finish_writing() override {
    is_closing_ = true;
    closing_.notify();
  }

 private:
  Task<> until_closing() {
    while (!is_closing_) co_await closing_.wait();
  }

  std::string unread_;
  std::string unsent_;
  StreamPtr bytes_;
  bool takes_input_;
  bool is_closing_ = false;
  bool has_sent_close_ = false;
  Signal closing_;
};
}  // namespace

Strings subprotocols_of(const HttpRequest& request) {
  Strings all;
  for (const std::string& header : request.headers.all("sec-websocket-protocol")) {
    for (const std::string_view name : split(header, ',')) all.emplace_back(trim(name));
  }
  return all;
}

bool opens_websocket(const HttpRequest& request, std::string_view subprotocol) {
  return request.method == "GET" && lowercase(request.headers.get("upgrade")) == "websocket" &&
         std::ranges::count(subprotocols_of(request), subprotocol) > 0;
}

HttpResponse accept_websocket(const HttpRequest& request, std::string_view subprotocol, std::string_view greeting,
                              StreamPtr bytes, bool takes_input) {
  const std::string challenge = request.headers.get("sec-websocket-key") + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  const std::vector<unsigned char> input(challenge.begin(), challenge.end());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(input.data(), input.size(), digest.data());
  return {101,
          {{"connection", "Upgrade"},
           {"upgrade", "websocket"},
           {"sec-websocket-accept", to_base64(std::string(digest.begin(), digest.end()))},
           {"sec-websocket-protocol", std::string(subprotocol)}},
          {},
          std::make_unique<WebSocket>(greeting, std::move(bytes), takes_input)};
}

}  // namespace drover
