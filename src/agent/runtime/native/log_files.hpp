#pragma once

#include "base/json.hpp"
#include "base/time.hpp"

namespace drover {

/// The files of one container's log. conmon writes `log`, and when that is full puts a new file in its place. Each such
/// file also has a name `log.N`, which keeps it after that.
class LogFiles {
 public:
  /// `config` is the container's `LogConfig`.
  LogFiles(std::string folder, Peek config);

  /// The file for conmon, or empty if the container keeps no log.
  std::string current() const { return is_kept_ ? folder_ + "/log" : ""; }
  std::int64_t bytes_of_a_file() const { return bytes_of_a_file_; }
  std::string path_of(std::int64_t number) const { return fmt::format("{}/log.{}", folder_, number); }
  /// Those of the files that there are, the oldest first.
  std::vector<std::int64_t> numbers() const;

  /// Call it before each run.
  Result<> prepare() const;
  /// Gives a new file its number, and removes the oldest. Call it whenever conmon may have begun one.
  void rotate() const;

 private:
  std::string folder_;
  bool is_kept_;
  std::int64_t bytes_of_a_file_;
  std::int64_t most_files_;
};

/// One line of such a file: `TIME STREAM F|P text`. P marks a piece of a line that goes on.
struct LogRecord {
  std::string_view stamp;
  bool is_error = false;
  bool ends_line = false;
  std::string_view text;

  static std::optional<LogRecord> parse(std::string_view line);
};

}  // namespace drover
