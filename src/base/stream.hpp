#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "base/task.hpp"

namespace drover {

/// Bytes in both directions. One task may read while one other writes. Destroying it closes it.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  /// Some bytes, or none once the other side has finished writing.
  virtual Task<Result<std::string>> read() = 0;
  virtual Task<Result<>> write(std::string_view bytes) = 0;
  /// Tells the other side that nothing more will be written. Reading goes on.
  virtual void finish_writing() = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

/// Two ends joined in memory, which may live on different threads. A writer waits while much is unread.
std::pair<StreamPtr, StreamPtr> make_pipe();

/// Copies until `from` ends, then finishes writing to `to`.
Task<Result<>> copy_stream(Stream& from, Stream& to);
/// Like `copy_stream`, but leaves `to` open.
Task<Result<>> copy_leaving_open(Stream& from, Stream& to);
/// Reads and drops all that comes, until the stream ends or breaks.
Task<> drain(Stream& stream);
/// All that is left to read, or an error if that is more than `limit` bytes.
Task<Result<std::string>> read_to_end(Stream& from, std::size_t limit);

/// A frame has Docker's header: the channel, three zero bytes, and the length in four.
struct Frame {
  std::uint8_t channel = 0;
  std::string payload;
};

std::string encode_frame(std::uint8_t channel, std::string_view payload);

/// Cuts a stream into lines or frames. Each gives nothing at a clean end, and an error at an end in the middle.
class StreamReader {
 public:
  explicit StreamReader(Stream& stream) : stream_(stream) {}

  Task<Result<std::optional<std::string>>> line();
  Task<Result<std::optional<Frame>>> frame();

 private:
  /// Reads into the buffer. Returns false at the end of the stream.
  Task<Result<bool>> read_more();
  std::string_view unread() const { return std::string_view(buffer_).substr(consumed_); }
  std::string take(std::size_t count);

  Stream& stream_;
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace drover
