#include "cli/debug/log_printing.hpp"

#include <deque>
#include <queue>

#include "base/waiting.hpp"
#include "cli/output.hpp"

namespace drover {
namespace {

constexpr std::size_t merged_output_piece = 64U << 10U;

class LogMerger {
 public:
  LogMerger(Client& client, std::vector<LogSource> sources, std::optional<std::int64_t> tail, LogLineStyle style)
      : client_(client), tail_(tail), style_(style) {
    std::ranges::stable_sort(sources, {}, &LogSource::first_line);
    for (LogSource& source : sources) cursors_.push_back({std::move(source)});
  }

  Task<MergedLogs> print_all() {
    std::string output;
    while (!open_.empty() || opened_ < cursors_.size()) {
      if (is_next_source_due()) {
        co_await open_due_sources();
        continue;
      }
      Cursor& cursor = *open_.top();
      open_.pop();
      style_.append(output, cursor.source, cursor.line());
      if (timestamp_in(cursor.line()) > cursor.latest) cursor.latest = timestamp_in(cursor.line());
      if (++cursor.position < cursor.lines.size()) {
        open_.push(&cursor);
      } else {
        co_await read_on(cursor);
      }
      if (output.size() >= merged_output_piece) print(std::exchange(output, {}));
    }
    print(output);
    for (const Cursor& cursor : cursors_) outcome_.latest_lines[cursor.source.container.id] = cursor.latest;
    co_return std::move(outcome_);
  }

 private:
  struct Cursor {
    LogSource source;
    std::unique_ptr<LogLineReader> reader;
    std::vector<std::string_view> lines;
    std::size_t position = 0;
    std::string latest;

    std::string_view line() const { return lines[position]; }
  };
  struct IsLater {
    bool operator()(const Cursor* one, const Cursor* other) const {
      return timestamp_in(one->line()) > timestamp_in(other->line());
    }
  };

  /// A kept log is opened only once the output has reached its first line. So the number of open connections follows
  /// the number of replicas that ran side by side, and not the number of deploys.
  bool is_next_source_due() const {
    if (opened_ == cursors_.size()) return false;
    return open_.empty() ||
           cursors_[opened_].source.first_line <= parse_time(timestamp_in(open_.top()->line())).value_or(Time::max());
  }

  Task<> open_due_sources() {
    constexpr std::size_t most_at_once = 16;
    const Time first_line = cursors_[opened_].source.first_line;
    std::vector<Task<>> openings;
    while (opened_ < cursors_.size() && cursors_[opened_].source.first_line == first_line &&
           openings.size() < most_at_once)
      openings.push_back(open(cursors_[opened_++]));
    co_await all_of(std::move(openings));
  }

  Task<> open(Cursor& cursor) {
    Result<StreamPtr> log = co_await open_log(client_, cursor.source, {.timestamps = true, .tail = tail_});
    if (!log) co_return give_up(cursor, log.error());
    cursor.reader = std::make_unique<LogLineReader>(std::move(*log));
    co_await read_on(cursor);
  }

  Task<> read_on(Cursor& cursor) {
    Result<std::vector<std::string_view>> lines = co_await cursor.reader->next();
    if (!lines) give_up(cursor, lines.error());
    cursor.lines = std::move(lines).value_or(std::vector<std::string_view>());
    cursor.position = 0;
    if (cursor.lines.empty()) co_return cursor.reader.reset();
    open_.push(&cursor);
  }

  void give_up(const Cursor& cursor, const Error& error) {
    print_error(while_doing(cursor.source.title(), error).value());
    ++outcome_.failures;
  }

  Client& client_;
  std::optional<std::int64_t> tail_;
  LogLineStyle style_;
  /// In order of their first lines. Those before `opened_` have been opened.
  std::deque<Cursor> cursors_;
  std::size_t opened_ = 0;
  /// The cursors that have a line, with the earliest on top.
  std::priority_queue<Cursor*, std::vector<Cursor*>, IsLater> open_;
  MergedLogs outcome_;
};

}  // namespace

Task<Result<std::vector<std::string_view>>> LogLineReader::next() {
  buffer_.erase(0, std::exchange(returned_, 0));
  while (log_ && buffer_.find('\n') == std::string::npos) {
    const Result<std::string> bytes = co_await log_->read();
    if (!bytes) co_return while_doing("the log was cut off", bytes.error());
    buffer_ += *bytes;
    if (!bytes->empty()) continue;
    log_.reset();
    if (!buffer_.empty()) buffer_ += '\n';
  }
  std::vector<std::string_view> lines = split(buffer_, '\n');
  returned_ = buffer_.size() - lines.back().size();
  lines.pop_back();
  co_return lines;
}

std::string_view timestamp_in(std::string_view line) { return line.substr(0, line.find(' ')); }

void LogLineStyle::append(std::string& output, const LogSource& source, std::string_view line) const {
  if (names_source) output.append("[").append(source.title()).append("] ");
  output.append(timestamps ? line : line.substr(line.find(' ') + 1)).append("\n");
}

Task<MergedLogs> print_merged_logs(Client& client, std::vector<LogSource> sources, std::optional<std::int64_t> tail,
                                   LogLineStyle style) {
  LogMerger merger(client, std::move(sources), tail, style);
  co_return co_await merger.print_all();
}

}  // namespace drover
