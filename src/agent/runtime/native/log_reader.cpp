#include "agent/runtime/native/log_reader.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/relay.hpp"
#include "base/waiting.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

constexpr std::int64_t log_chunk_size = 128 << 10;
/// A longer line is passed on in pieces, so that it is never all in memory.
constexpr std::size_t longest_held_line = 1U << 20U;

struct LogPlace {
  std::int64_t file = 1;
  std::int64_t offset = 0;
};

std::string log_bytes_at(const FileDescriptor& file, std::int64_t offset, std::int64_t count) {
  std::string bytes(count, '\0');
  bytes.resize(std::max<ssize_t>(::pread(file.get(), bytes.data(), bytes.size(), offset), 0));
  return bytes;
}

FileDescriptor open_log_file(const LogFiles& files, std::int64_t number) {
  return FileDescriptor(::open(files.path_of(number).c_str(), O_RDONLY | O_CLOEXEC));
}

/// Reads backwards to the end of the line before the last `lines`. A record is far shorter than a chunk.
Task<LogPlace> start_of_tail(const LogFiles& files, std::vector<std::int64_t> numbers, std::int64_t lines) {
  bool is_last_record = true;
  for (const std::int64_t number : std::vector(numbers.rbegin(), numbers.rend())) {
    const FileDescriptor file = open_log_file(files, number);
    for (std::int64_t end = ::lseek(file.get(), 0, SEEK_END); end > 0; co_await yield()) {
      const std::int64_t begin = std::max<std::int64_t>(end - log_chunk_size, 0);
      const std::string chunk = log_bytes_at(file, begin, end - begin);
      const std::vector<std::string_view> records = split(chunk, '\n');
      // What follows the last newline is not written yet, and what precedes the first belongs to the chunk before.
      end = begin;
      for (std::size_t index = records.size() - 1; index-- > 0;) {
        const std::int64_t after = begin + (records[index].data() - chunk.data()) + std::ssize(records[index]) + 1;
        if (index == 0 && begin > 0) {
          if (records.size() > 2) end = after;
          break;
        }
        const bool ends_line = LogRecord::parse(records[index]).value_or(LogRecord()).ends_line;
        if ((std::exchange(is_last_record, false) || ends_line) && lines-- == 0) co_return LogPlace{number, after};
      }
    }
  }
  co_return LogPlace{numbers.front()};
}

/// Joins the pieces of each stream's lines.
class LineAssembler {
 public:
  LineAssembler(Time since, LogFormat format) : since_(since), format_(std::move(format)) {}

  /// Takes the whole records among the bytes, and keeps the rest for the next call.
  std::string take(std::string_view bytes) {
    unread_ += bytes;
    std::vector<std::string_view> lines = split(unread_, '\n');
    const std::size_t rest = lines.back().size();
    lines.pop_back();
    std::string out;
    for (const std::string_view line : lines) {
      const std::optional<LogRecord> record = LogRecord::parse(line);
      if (!record) continue;
      Unfinished& held = unfinished_.at(record->is_error ? 1 : 0);
      if (held.stamp.empty()) held.stamp = fmt::format("{}Z", split(record->stamp, '+').front());
      held.text += record->text;
      if (record->ends_line) held.text += '\n';
      if (record->ends_line || held.text.size() >= longest_held_line) out += release(record->is_error);
    }
    unread_.erase(0, unread_.size() - rest);
    return out;
  }

  std::string finish() {
    const std::string output = release(false);
    return output + release(true);
  }

 private:
  struct Unfinished {
    std::string stamp;
    std::string text;
  };

  std::string release(bool is_error) {
    const Unfinished line = std::exchange(unfinished_.at(is_error ? 1 : 0), {});
    if (line.text.empty() || (since_ != Time() && parse_time(line.stamp).value_or(since_) < since_)) return "";
    return format_(line.stamp, is_error, line.text);
  }

  Time since_;
  LogFormat format_;
  std::string unread_;
  std::array<Unfinished, 2> unfinished_;
};

}  // namespace

Task<Result<>> read_log(LogFiles files, wire::LogOptions options, std::function<bool()> is_running, LogFormat format,
                        Stream& sink) {
  files.rotate();
  const std::vector<std::int64_t> numbers = files.numbers();
  if (numbers.empty()) co_return {};
  LogPlace place{numbers.front()};
  if (options.tail) place = co_await start_of_tail(files, numbers, *options.tail);
  LineAssembler lines(options.since, std::move(format));
  auto file = std::make_unique<FileDescriptor>(open_log_file(files, place.file));
  for (std::int64_t idle = 0;;) {
    // Both are asked before the read, so that nothing written in between is missed.
    const bool may_grow = options.follow && is_running();
    const std::vector<std::int64_t> present = options.follow ? files.numbers() : numbers;
    const std::string bytes = log_bytes_at(*file, place.offset, log_chunk_size);
    place.offset += std::ssize(bytes);
    if (const std::string text = lines.take(bytes); !text.empty()) CO_TRY(co_await sink.write(text));
    const auto next = std::ranges::upper_bound(present, place.file);
    if (!bytes.empty()) {
      idle = 0;
      co_await yield();
    } else if (next != present.end()) {
      place = {*next};
      file = std::make_unique<FileDescriptor>(open_log_file(files, place.file));
    } else if (may_grow) {
      co_await sleep(back_off(5ms, idle++, 200ms));
    } else {
      break;
    }
  }
  const std::string rest = lines.finish();
  if (!rest.empty()) CO_TRY(co_await sink.write(rest));
  co_return {};
}

StreamPtr log_stream(Loop& loop, NativeContainerPtr container, wire::LogOptions options, LogFormat format) {
  const LogFiles files = container->log_files();
  const std::int64_t run = container->run.number;
  const auto is_running = [container = std::move(container), run] {
    return container->is_running() && container->run.number == run;
  };
  return produced_by(loop, [files, options, is_running, format = std::move(format)](Stream& sink) {
    return read_log(files, options, is_running, format, sink);
  });
}

}  // namespace drover
