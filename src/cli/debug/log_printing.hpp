#pragma once

#include "cli/debug/log_sources.hpp"

namespace drover {

/// Cuts a log into lines. Unlike a `StreamReader`, it accepts a last line with no newline.
class LogLineReader {
 public:
  explicit LogLineReader(StreamPtr log) : log_(std::move(log)) {}

  /// The lines that have arrived, without their newlines. They are valid until the next call. None at the end.
  Task<Result<std::vector<std::string_view>>> next();

 private:
  StreamPtr log_;
  std::string buffer_;
  std::size_t returned_ = 0;
};

/// The time that a line starts with. These sort as text.
std::string_view timestamp_in(std::string_view line);

/// How a line of the form `TIME text` is shown.
struct LogLineStyle {
  bool names_source = false;
  bool timestamps = false;

  void append(std::string& output, const LogSource& source, std::string_view line) const;
};

struct MergedLogs {
  /// By container id: the time of its latest line.
  NameMap<std::string> latest_lines;
  /// How many logs could not be read to their ends. Their errors have been printed.
  std::size_t failures = 0;
};

/// Prints the logs as they are now, with their lines in order of time.
Task<MergedLogs> print_merged_logs(Client& client, std::vector<LogSource> sources, std::optional<std::int64_t> tail,
                                   LogLineStyle style);

}  // namespace drover
