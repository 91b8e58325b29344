#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "io/http.hpp"

namespace drover {

/// The start line and the headers of a message.
struct HttpHead {
  std::string method;
  std::string target;
  int status = 0;
  Pairs headers;
};

/// A connection on which HTTP messages arrive. As a Stream it reads the present message's body, and writes raw bytes.
class HttpReader final : public Stream {
 public:
  enum class Expecting : std::uint8_t { requests, responses };

  HttpReader(StreamPtr connection, Expecting expecting);
  ~HttpReader() override;

  /// Begins the next message. Gives nothing if the connection ends cleanly before it.
  Task<Result<std::optional<HttpHead>>> read_head();
  /// Between messages: waits for the first byte of the next. False if the other side has finished.
  Task<Result<bool>> has_more();
  bool may_keep_alive() const;
  /// From here on, `read` gives the bytes as they come.
  void leave_http();

  Task<Result<std::string>> read() override;
  Task<Result<>> write(std::string_view bytes) override { return connection_->write(bytes); }
  void finish_writing() override { connection_->finish_writing(); }

 private:
  class Parser;
  template <bool IsRequest>
  class BeastParser;

  /// Parses what has arrived, or waits for more. Gives false if the connection has ended.
  Task<Result<bool>> advance();

  StreamPtr connection_;
  Expecting expecting_;
  std::string unparsed_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace drover
