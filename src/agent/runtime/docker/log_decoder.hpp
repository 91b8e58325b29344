#pragma once

#include <array>

#include "base/stream.hpp"

namespace drover {

/// Turns the log that an engine sends with timestamps into whole lines of the form `TIME text\n`. An engine cuts a
/// long line into pieces of 16 KiB and puts the time before each piece; this joins them again.
class LogDecoder {
 public:
  /// The log of a container with a terminal is not in frames.
  explicit LogDecoder(bool is_framed) : is_framed_(is_framed) {}

  /// Returns the lines that `bytes` complete.
  std::string take(std::string_view bytes);
  /// Returns what is left at the end of the log.
  std::string finish();

 private:
  void take_frames(std::string& lines);
  void take_terminal_output(std::string& lines);

  bool is_framed_;
  std::string unread_;
  /// The start of a long line on standard output, and on standard error.
  std::array<std::string, 2> unfinished_;
};

/// The engine's stream of a log, in the form that `Runtime::logs` promises.
StreamPtr decoded_docker_log(Loop& loop, StreamPtr log, bool is_framed, bool has_timestamps);

}  // namespace drover
