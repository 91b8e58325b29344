#pragma once

#include "agent/runtime/runtime.hpp"

namespace drover {

/// Applies `since`, `until` and `timestamps` to lines of the form `TIME text\n`.
class LineFilter {
 public:
  /// The first `skipped` lines that pass are left out.
  LineFilter(const wire::LogOptions& options, std::int64_t skipped) : options_(options), skipped_(skipped) {}

  /// `bytes` may end in the middle of a line.
  std::string take(std::string_view bytes);
  /// How many lines have passed, the skipped ones included.
  std::int64_t count() const { return count_; }

 private:
  wire::LogOptions options_;
  std::int64_t skipped_;
  std::int64_t count_ = 0;
  std::string unread_;
};

/// Returns the time of a line of the form `TIME text`.
Time time_of_line(std::string_view line);

/// Reads `lines` to their end, and returns how many of those that `options` select come before the `tail`.
Task<Result<std::int64_t>> count_lines_before_tail(Stream& lines, wire::LogOptions options);
/// Copies the lines that pass, and then finishes writing to `to`.
Task<Result<>> send_lines(Stream& lines, LineFilter filter, Stream& to);

}  // namespace drover
