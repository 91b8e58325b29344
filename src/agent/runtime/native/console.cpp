#include "agent/runtime/native/console.hpp"

#include <sys/socket.h>

#include <array>

namespace drover {
namespace {

/// conmon takes and sends packets of up to this size. Those that it sends begin with one more byte, for the stream.
constexpr std::size_t console_packet_size = 8192;
constexpr char conmon_error_stream = 3;

class ConsoleStream final : public Stream {
 public:
  ConsoleStream(std::shared_ptr<ConsoleLink> link, bool has_terminal)
      : link_(std::move(link)), has_terminal_(has_terminal) {}

  Task<Result<std::string>> read() override {
    Pollable* socket = co_await link_->socket();
    std::string bytes;
    std::string packet(4 * console_packet_size, '\0');
    while (socket != nullptr && bytes.size() < 8 * console_packet_size) {
      if (std::exchange(is_finish_due_, false)) finish_writing();
      const ssize_t count = ::recv(socket->fd(), packet.data(), packet.size(), 0);
      // A process that exits with input unread resets the connection. Its last output can still be read after that.
      if (count < 0 && errno == ECONNRESET) continue;
      if (count == 0 || (count < 0 && (errno != EAGAIN || !bytes.empty()))) break;
      if (count < 0) {
        co_await socket->wait(Pollable::For::reading);
        continue;
      }
      const std::string_view payload(packet.data() + 1, count - 1);
      bytes += has_terminal_ ? std::string(payload) : encode_frame(packet[0] == conmon_error_stream ? 2 : 1, payload);
    }
    co_return bytes;
  }

  Task<Result<>> write(std::string_view bytes) override {
    Pollable* socket = co_await link_->socket();
    while (!bytes.empty()) {
      if (socket == nullptr) co_return fail(Code::unavailable, "the container has not started");
      const ssize_t count =
          ::send(socket->fd(), bytes.data(), std::min(bytes.size(), console_packet_size), MSG_NOSIGNAL);
      if (count < 0 && errno != EAGAIN) co_return fail(Code::unavailable, "the process takes no more input");
      if (count < 0) co_await socket->wait(Pollable::For::writing);
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
    co_return {};
  }

  void finish_writing() override {
    is_finish_due_ = link_->descriptor() < 0;
    if (!is_finish_due_) ::shutdown(link_->descriptor(), SHUT_WR);
  }

 private:
  std::shared_ptr<ConsoleLink> link_;
  bool has_terminal_;
  bool is_finish_due_ = false;
};

}  // namespace

void ConsoleLink::connect(Loop& loop, FileDescriptor socket) {
  socket_ = std::make_unique<Pollable>(loop, socket.release());
  settled_.notify();
}

void ConsoleLink::give_up() {
  is_given_up_ = true;
  settled_.notify();
}

Task<Pollable*> ConsoleLink::socket() {
  while (!socket_ && !is_given_up_) co_await settled_.wait();
  co_return socket_.get();
}

StreamPtr console_stream(std::shared_ptr<ConsoleLink> link, bool has_terminal) {
  return std::make_unique<ConsoleStream>(std::move(link), has_terminal);
}

}  // namespace drover
