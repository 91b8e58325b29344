#include "base/stream.hpp"

#include <array>
#include <mutex>

#include "base/encoding.hpp"

namespace drover {
namespace {

constexpr std::size_t frame_header_size = 8;
constexpr std::size_t largest_piece = 64U << 20U;
constexpr std::size_t pipe_capacity = 256U << 10U;

struct Pipe {
  struct Lane {
    std::string bytes;
    bool finished = false;
    bool abandoned = false;
    Waker reader;
    Waker writer;

    bool readable() const { return !bytes.empty() || finished; }
    bool writable() const { return bytes.size() < pipe_capacity || abandoned; }
  };

  std::mutex mutex;
  std::array<Lane, 2> lanes;
};

class PipeEnd final : public Stream {
 public:
  PipeEnd(std::shared_ptr<Pipe> pipe, std::size_t side)
      : pipe_(std::move(pipe)), in_(pipe_->lanes.at(side)), out_(pipe_->lanes.at(1 - side)) {}

  ~PipeEnd() override {
    finish_writing();
    const std::scoped_lock lock(pipe_->mutex);
    in_.abandoned = true;
    std::exchange(in_.writer, {})();
    // This end's loop may go before the other end does.
    in_.reader = out_.writer = {};
  }

  Task<Result<std::string>> read() override {
    co_await until(in_, &Pipe::Lane::readable, in_.reader);
    const std::scoped_lock lock(pipe_->mutex);
    std::exchange(in_.writer, {})();
    co_return std::exchange(in_.bytes, {});
  }

  Task<Result<>> write(std::string_view bytes) override {
    if (bytes.empty()) co_return {};
    co_await until(out_, &Pipe::Lane::writable, out_.writer);
    const std::scoped_lock lock(pipe_->mutex);
    if (out_.abandoned) co_return fail(Code::unavailable, "the other side has closed the connection");
    out_.bytes += bytes;
    std::exchange(out_.reader, {})();
    co_return {};
  }

  void finish_writing() override {
    const std::scoped_lock lock(pipe_->mutex);
    out_.finished = true;
    std::exchange(out_.reader, {})();
  }

 private:
  auto until(const Pipe::Lane& lane, bool (Pipe::Lane::*ready)() const, Waker& slot) -> Task<> {
    co_await Suspend([&](Waker wake) {
      const std::scoped_lock lock(pipe_->mutex);
      if ((lane.*ready)()) return wake();
      slot = std::move(wake);
    });
  }

  std::shared_ptr<Pipe> pipe_;
  Pipe::Lane& in_;
  Pipe::Lane& out_;
};

}  // namespace

std::pair<StreamPtr, StreamPtr> make_pipe() {
  const auto pipe = std::make_shared<Pipe>();
  return {std::make_unique<PipeEnd>(pipe, 0), std::make_unique<PipeEnd>(pipe, 1)};
}

Task<Result<>> copy_leaving_open(Stream& from, Stream& to) {
  while (true) {
    CO_TRY_LET(bytes, co_await from.read());
    if (bytes.empty()) co_return {};
    CO_TRY(co_await to.write(bytes));
  }
}

Task<Result<>> copy_stream(Stream& from, Stream& to) {
  CO_TRY(co_await copy_leaving_open(from, to));
  to.finish_writing();
  co_return {};
}

Task<> drain(Stream& stream) {
  while (!(co_await stream.read()).value_or("").empty()) {
  }
}

Task<Result<std::string>> read_to_end(Stream& from, std::size_t limit) {
  std::string all;
  while (all.size() <= limit) {
    CO_TRY_LET(bytes, co_await from.read());
    if (bytes.empty()) co_return all;
    all += bytes;
  }
  co_return fail(Code::too_large, "more than the limit of {} MiB was sent", limit >> 20U);
}

std::string encode_frame(std::uint8_t channel, std::string_view payload) {
  std::string frame{static_cast<char>(channel), 0, 0, 0};
  append_big_endian(frame, static_cast<std::uint32_t>(payload.size()));
  return frame.append(payload);
}

Task<Result<bool>> StreamReader::read_more() {
  if (unread().size() > largest_piece)
    co_return fail(Code::too_large, "a message is over {} MiB", largest_piece >> 20U);
  CO_TRY_LET(bytes, co_await stream_.read());
  if (bytes.empty() && !unread().empty()) co_return fail(Code::unavailable, "the connection ended inside a message");
  buffer_.erase(0, std::exchange(consumed_, 0));
  buffer_ += bytes;
  co_return !bytes.empty();
}

std::string StreamReader::take(std::size_t count) {
  std::string taken(unread().substr(0, count));
  consumed_ += count;
  if (unread().empty()) {
    // An idle connection should hold no memory.
    std::string().swap(buffer_);
    consumed_ = 0;
  }
  return taken;
}

Task<Result<std::optional<std::string>>> StreamReader::line() {
  while (unread().find('\n') == std::string_view::npos) {
    CO_TRY_LET(more, co_await read_more());
    if (!more) co_return std::nullopt;
  }
  std::string text = take(unread().find('\n') + 1);
  text.pop_back();
  co_return text;
}

Task<Result<std::optional<Frame>>> StreamReader::frame() {
  const auto length = [this] { return read_big_endian(unread().substr(4)); };
  while (unread().size() < frame_header_size || unread().size() < frame_header_size + length()) {
    CO_TRY_LET(more, co_await read_more());
    if (!more) co_return std::nullopt;
  }
  const std::size_t size = length();
  const auto channel = static_cast<std::uint8_t>(unread()[0]);
  consumed_ += frame_header_size;
  co_return Frame{channel, take(size)};
}

}  // namespace drover
