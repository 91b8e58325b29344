#include "base/relay.hpp"

#include "base/waiting.hpp"

namespace drover {
namespace {

/// Ends only if the client breaks. What the service no longer takes is dropped.
Task<> pass_input(Stream& client, Stream& service, bool& has_ended) {
  while (!has_ended) {
    const Result<std::string> bytes = co_await client.read();
    if (!bytes) co_return;
    has_ended = bytes->empty();
    if (has_ended) {
      service.finish_writing();
    } else {
      co_await service.write(*bytes);
    }
  }
  co_await forever();
}

Task<> pass_output(Stream& service, Stream& client, const bool& input_has_ended) {
  if (!co_await copy_stream(service, client)) co_return;
  // Closing a socket with input unread resets it, and the client would lose the last of the output.
  for (int tries = 0; !input_has_ended && tries < 10; ++tries) co_await sleep(100ms);
}

class Produced final : public Stream {
 public:
  Produced(Loop& loop, std::function<Task<Result<>>(Stream&)> produce)
      : produce_(std::move(produce)), ends_(make_pipe()), scope_(loop) {
    scope_.spawn(run());
  }

  Task<Result<std::string>> read() override {
    CO_TRY_LET(bytes, co_await ends_.first->read());
    if (bytes.empty()) CO_TRY(outcome_);
    co_return std::move(bytes);
  }
  Task<Result<>> write(std::string_view /*bytes*/) override { co_return {}; }
  void finish_writing() override {}

 private:
  Task<> run() {
    outcome_ = co_await produce_(*ends_.second);
    ends_.second->finish_writing();
  }

  std::function<Task<Result<>>(Stream&)> produce_;
  std::pair<StreamPtr, StreamPtr> ends_;
  Result<> outcome_;
  Scope scope_;
};

class Borrowed final : public Stream {
 public:
  explicit Borrowed(Stream& stream) : stream_(stream) {}

  Task<Result<std::string>> read() override { return stream_.read(); }
  Task<Result<>> write(std::string_view bytes) override { return stream_.write(bytes); }
  void finish_writing() override { stream_.finish_writing(); }

 private:
  Stream& stream_;
};

class Interruptible final : public Stream {
 public:
  Interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error)
      : interruption_(std::move(interruption)), stream_(std::move(stream)), error_(std::move(error)) {}

  Task<Result<std::string>> read() override { return guard(stream_->read()); }
  Task<Result<>> write(std::string_view bytes) override { return guard(stream_->write(bytes)); }
  void finish_writing() override { stream_->finish_writing(); }

 private:
  template <class T>
  Task<Result<T>> interrupt() {
    co_await interruption_();
    co_return Failure(error_);
  }

  // The interruption goes first, so that it wins over a stream that is always ready.
  template <class T>
  Task<Result<T>> guard(Task<Result<T>> call) {
    return race(interrupt<T>(), std::move(call));
  }

  std::function<Task<>()> interruption_;
  StreamPtr stream_;
  Error error_;
};

}  // namespace

Task<> splice(Stream& client, Stream& service) {
  bool input_has_ended = false;
  co_await first_of(pass_input(client, service, input_has_ended), pass_output(service, client, input_has_ended));
}

StreamPtr produced_by(Loop& loop, std::function<Task<Result<>>(Stream&)> produce) {
  return std::make_unique<Produced>(loop, std::move(produce));
}

StreamPtr interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error) {
  return std::make_unique<Interruptible>(std::move(stream), std::move(interruption), std::move(error));
}

StreamPtr borrow(Stream& stream) { return std::make_unique<Borrowed>(stream); }

}  // namespace drover
