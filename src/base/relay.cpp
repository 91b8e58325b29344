#include "base/relay.hpp"

#include "base/waiting.hpp"

namespace drover {
namespace {

Task<> pass_on(Stream& from, Stream& to) {
  if (!co_await copy_stream(from, to)) to.finish_writing();
}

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

Task<> splice(Stream& one, Stream& other) { return first_of(pass_on(one, other), pass_on(other, one)); }

StreamPtr interruptible(StreamPtr stream, std::function<Task<>()> interruption, Error error) {
  return std::make_unique<Interruptible>(std::move(stream), std::move(interruption), std::move(error));
}

StreamPtr borrow(Stream& stream) { return std::make_unique<Borrowed>(stream); }

}  // namespace drover
