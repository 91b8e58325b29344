#include "agent/logs/log_lines.hpp"

#include <limits>

namespace drover {

Time time_of_line(std::string_view line) { return parse_time(trim(stamp_of(line))).value_or(Time()); }

std::string LineFilter::take(std::string_view bytes) {
  unread_ += bytes;
  const bool selects_by_time = options_.since != Time() || options_.until != Time();
  std::string passed;
  std::string_view rest = unread_;
  while (const std::size_t size = rest.find('\n') + 1) {
    const std::string_view line = rest.substr(0, size);
    rest.remove_prefix(size);
    if (selects_by_time) {
      const Time time = time_of_line(line);
      if (time < options_.since || (options_.until != Time() && time >= options_.until)) continue;
    }
    if (++count_ > skipped_) passed += options_.timestamps ? line : line.substr(stamp_of(line).size());
  }
  unread_.erase(0, unread_.size() - rest.size());
  return passed;
}

Task<Result<std::int64_t>> count_lines_before_tail(Stream& lines, wire::LogOptions options) {
  LineFilter counter(options, std::numeric_limits<std::int64_t>::max());
  while (true) {
    CO_TRY_LET(bytes, co_await lines.read());
    if (bytes.empty()) co_return std::max<std::int64_t>(0, counter.count() - options.tail.value_or(counter.count()));
    counter.take(bytes);
  }
}

Task<Result<>> send_lines(Stream& lines, LineFilter filter, Stream& to) {
  while (true) {
    CO_TRY_LET(bytes, co_await lines.read());
    if (bytes.empty()) break;
    CO_TRY(co_await to.write(filter.take(bytes)));
  }
  to.finish_writing();
  co_return {};
}

}  // namespace drover
