#include "agent/logs/log_keeping.hpp"

#include "agent/logs/log_archive.hpp"
#include "agent/logs/log_lines.hpp"
#include "base/log.hpp"
#include "wire/labels.hpp"

namespace drover {
namespace {

constexpr std::int64_t lines_of_first_reading = 1000;
constexpr Duration time_to_read_log = 20s;

struct LogTail {
  std::string lines;
  /// Of all that the runtime sent, which may be more than `lines`.
  std::int64_t bytes_read = 0;
  std::int64_t lines_read = 0;

  bool has_dropped_lines() const { return bytes_read > std::ssize(lines); }
  void keep_last(std::size_t bytes) {
    if (lines.size() > bytes) lines.erase(0, lines.find('\n', lines.size() - bytes - 1) + 1);
  }
};

Task<Result<LogTail>> read_tail(Runtime& runtime, ContainerFacts container, std::int64_t lines, std::size_t limit) {
  wire::LogOptions stamped{.tail = lines};
  stamped.timestamps = true;
  CO_TRY_LET(log, co_await runtime.logs(std::move(container), stamped));
  LogTail tail;
  while (true) {
    CO_TRY_LET(bytes, co_await log->read());
    if (bytes.empty()) break;
    tail.bytes_read += std::ssize(bytes);
    tail.lines_read += std::ranges::count(bytes, '\n');
    tail.lines += bytes;
    if (tail.lines.size() > 2 * limit) tail.keep_last(limit);
  }
  tail.keep_last(limit);
  co_return tail;
}

/// A runtime takes the length of a tail only in lines, and a whole log can be gigabytes. So this asks for longer and
/// longer tails until one is the whole log or fills the limit.
Task<Result<>> read_end_of_log(Runtime& runtime, ContainerFacts container, std::int64_t limit, wire::KeptLog& log,
                               std::string& lines) {
  for (std::int64_t wanted = lines_of_first_reading;;) {
    CO_TRY_LET(tail, co_await read_tail(runtime, container, wanted, limit));
    // The runtime may count each piece of a long line as a line, and a piece has 16 KiB.
    const std::int64_t most_pieces = tail.lines_read + (tail.bytes_read >> 14U);
    log.is_truncated = tail.has_dropped_lines() || most_pieces >= wanted;
    const bool is_enough = tail.has_dropped_lines() || !log.is_truncated;
    lines = std::move(tail.lines);
    if (is_enough) co_return {};
    wanted = std::max(2 * wanted, wanted * (limit + limit / 8) / tail.bytes_read);
  }
}

Task<Result<>> keep_log(const AssignmentContext& context, LogArchive& archive, std::string id) {
  Runtime& runtime = context.host.runtime;
  CO_TRY_LET(found, co_await runtime.inspect(id));
  if (!found || found->started == Time()) co_return {};
  const ContainerFacts container = std::move(*found);
  CO_TRY_LET(own_labels, co_await runtime.labels_of(id));
  Labels labels = log_owner_labels(context);
  labels.merge(own_labels);
  const bool is_helper = labels[labels::container].starts_with('_');
  if (is_helper || labels[labels::namespace_uid].empty()) co_return {};

  wire::KeptLog log{.id = id,
                    .namespace_uid = labels[labels::namespace_uid],
                    .stack = labels[labels::stack],
                    .workload = labels[labels::workload],
                    .revision = labels[labels::revision],
                    .replica = labels[labels::replica],
                    .container = labels[labels::container],
                    .is_init = labels.contains(labels::init),
                    .removed = context.host.loop.now(),
                    .index = parse_integer(labels[labels::index])};
  std::string lines;
  Result<> outcome =
      co_await with_timeout(time_to_read_log, read_end_of_log(runtime, container, archive.limit_for_one(), log, lines));
  // A shorter tail that was read before the failure is still worth keeping.
  if (!outcome && lines.empty()) co_return outcome;
  log.first_line = time_of_line(lines);
  co_return co_await archive.add(std::move(log), std::move(lines));
}

}  // namespace

Labels log_owner_labels(const AssignmentContext& context) {
  if (!context.bundle || context.bundle->namespace_uid.empty()) return {};
  return {{labels::namespace_uid, context.bundle->namespace_uid},
          {labels::stack, context.bundle->stack},
          {labels::revision, context.assignment.revision}};
}

Task<Result<>> keep_log_and_remove(const AssignmentContext& context, std::string id) {
  if (LogArchive* archive = context.host.settings.logs; archive != nullptr && archive->limit_for_one() > 0) {
    if (const Result<> kept = co_await keep_log(context, *archive, id); !kept)
      log::warning("cannot keep the log of the container {:.12}: {}", id, kept.error().message);
  }
  co_return co_await context.host.runtime.remove(std::move(id));
}

Task<> expire_kept_logs(Host& host) {
  while (host.settings.logs != nullptr) {
    host.settings.logs->remove_expired(host.loop.now());
    co_await sleep(1h);
  }
}

}  // namespace drover
