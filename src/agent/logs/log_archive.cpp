#include "agent/logs/log_archive.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/waiting.hpp"
#include "io/files.hpp"

namespace drover {
namespace {

constexpr std::int64_t most_kept_of_one_log = 10 << 20;
/// A file's first line is never longer, since it holds only names.
constexpr std::size_t longest_log_header = 4096;
/// What each log counts for on top of its lines. It covers the first line and the last block of the file, and bounds
/// the number of logs, which are indexed in memory.
constexpr std::int64_t overhead_of_one_log = 16 << 10;

std::int64_t cost_of(const wire::KeptLog& log) { return log.bytes + overhead_of_one_log; }

Result<wire::KeptLog> read_log_header(const std::string& path) {
  TRY_LET(start, read_file(path, longest_log_header));
  return decode<wire::KeptLog>(split(start, '\n').front(), "log");
}

/// Holds the file open, so that a log that is removed in the meantime can still be read to its end.
class KeptLogStream final : public Stream {
 public:
  explicit KeptLogStream(FileDescriptor file) : file_(std::move(file)) {}

  Task<Result<std::string>> read() override {
    co_await yield();
    CO_TRY_LET(bytes, read_all(file_.get(), "the kept log", 64U << 10U));
    if (std::exchange(is_at_header_, false)) bytes.erase(0, bytes.find('\n') + 1);
    co_return std::move(bytes);
  }
  Task<Result<>> write(std::string_view /*bytes*/) override { co_return fail(Code::not_allowed, "it is read-only"); }
  void finish_writing() override {}

 private:
  FileDescriptor file_;
  bool is_at_header_ = true;
};

}  // namespace

Result<std::unique_ptr<LogArchive>> LogArchive::open(std::string folder, std::int64_t limit) {
  TRY(make_private_folder(folder));
  TRY_LET(names, names_in_folder(folder));
  auto archive = std::make_unique<LogArchive>(std::move(folder), limit);
  std::vector<wire::KeptLog> found;
  for (const std::string& name : names) {
    if (!name.ends_with(".log") && !name.ends_with(".log.new")) continue;
    const std::string path = fmt::format("{}/{}", archive->folder_, name);
    Result<wire::KeptLog> log = read_log_header(path);
    if (log && archive->path_of(*log) == path) {
      found.push_back(std::move(*log));
    } else {
      log::warning("removing {}, which is not a whole log", path);
      (void)remove_file(path);
    }
  }
  std::ranges::stable_sort(found, {}, &wire::KeptLog::removed);
  for (wire::KeptLog& log : found) archive->index(std::move(log));
  // The limit may have been lowered since the last start.
  archive->make_room(0, "");
  return archive;
}

std::int64_t LogArchive::limit_for_one() const { return std::min(most_kept_of_one_log, limit_ / 4); }

void LogArchive::index(wire::KeptLog log) {
  NamespaceLogs& own = namespaces_[log.namespace_uid];
  own.bytes += cost_of(log);
  bytes_ += cost_of(log);
  own.logs.push_back(std::move(log));
}

void LogArchive::remove(const wire::KeptLog& log) {
  const auto own = namespaces_.find(log.namespace_uid);
  if (own == namespaces_.end()) return;
  const auto known = std::ranges::find(own->second.logs, log.id, &wire::KeptLog::id);
  if (known == own->second.logs.end()) return;
  if (const Result<> removed = remove_file(path_of(log)); !removed) log::warning("{}", removed.error().message);
  own->second.bytes -= cost_of(*known);
  bytes_ -= cost_of(*known);
  own->second.logs.erase(known);
  if (own->second.logs.empty()) namespaces_.erase(own);
}

void LogArchive::make_room(std::int64_t bytes, const std::string& namespace_uid) {
  const auto use_of = [&](const auto& entry) {
    return entry.second.bytes + (entry.first == namespace_uid ? bytes : 0);
  };
  while (bytes_ + bytes > limit_ && !namespaces_.empty())
    remove(std::ranges::max_element(namespaces_, {}, use_of)->second.logs.front());
}

void LogArchive::remove_expired(Time now) {
  std::vector<wire::KeptLog> expired;
  for (const auto& [uid, own] : namespaces_) {
    for (const wire::KeptLog& log : own.logs) {
      if (log.removed + longest_retention <= now) expired.push_back(log);
    }
  }
  for (const wire::KeptLog& log : expired) remove(log);
}

Task<Result<>> LogArchive::add(wire::KeptLog log, std::string lines) {
  log.bytes = std::ssize(lines);
  if (cost_of(log) > limit_) co_return {};
  remove(log);
  make_room(cost_of(log), log.namespace_uid);
  // Indexed first, because the file is written even if this task is cancelled.
  index(log);
  Result<> written =
      co_await writer_.run<Result<>>([path = path_of(log), text = encode(log) + '\n' + lines]() -> Result<> {
        const Result<bool> updated = update_file(path, text, 0600);
        if (updated) return {};
        (void)remove_file(path + ".new");
        return Failure(updated.error());
      });
  if (!written) remove(log);
  // Another log may have pushed this one out while it was being written.
  if (find({.namespace_uid = log.namespace_uid, .id = log.id}).empty()) (void)remove_file(path_of(log));
  co_return written;
}

std::vector<wire::KeptLog> LogArchive::find(const wire::KeptLogQuery& query) const {
  std::vector<wire::KeptLog> found;
  if (const NamespaceLogs* own = lookup(namespaces_, query.namespace_uid))
    std::ranges::copy_if(own->logs, std::back_inserter(found), [&](const auto& log) { return query.matches(log); });
  return found;
}

Result<StreamPtr> LogArchive::read(const wire::KeptLog& log) const {
  FileDescriptor file(::open(path_of(log).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return system_failure("cannot read the kept log");
  return std::make_unique<KeptLogStream>(std::move(file));
}

}  // namespace drover
