#pragma once

#include <deque>

#include "base/stream.hpp"
#include "io/worker.hpp"
#include "wire/kept_logs.hpp"

namespace drover {

/// The logs of the containers that this node has removed, in a folder with one file for each. A file starts with its
/// `KeptLog` as a line of JSON, and goes on with lines of the form `TIME text`.
///
/// When the files would exceed the limit, the namespace that uses the most loses its oldest log. So a namespace that
/// writes a lot cannot push out the logs of one that writes little.
class LogArchive {
 public:
  static constexpr std::int64_t default_limit = 256 << 20;
  static constexpr Duration longest_retention = 30 * 24h;

  /// Finds the logs that are in the folder already. `limit` is in bytes, and 0 keeps nothing.
  static Result<std::unique_ptr<LogArchive>> open(std::string folder, std::int64_t limit);
  LogArchive(std::string folder, std::int64_t limit) : folder_(std::move(folder)), limit_(limit) {}

  /// How many bytes are kept of one container's log.
  std::int64_t limit_for_one() const;

  /// Replaces an earlier copy of the same container's log. `lines` must be within `limit_for_one`.
  Task<Result<>> add(wire::KeptLog log, std::string lines);
  /// Oldest first.
  std::vector<wire::KeptLog> find(const wire::KeptLogQuery& query) const;
  /// The lines of a log that `find` has returned.
  Result<StreamPtr> read(const wire::KeptLog& log) const;
  void remove_expired(Time now);

 private:
  struct NamespaceLogs {
    std::int64_t bytes = 0;
    /// Oldest first.
    std::deque<wire::KeptLog> logs;
  };

  std::string path_of(const wire::KeptLog& log) const { return fmt::format("{}/{}.log", folder_, log.id); }
  void index(wire::KeptLog log);
  void remove(const wire::KeptLog& log);
  void make_room(std::int64_t bytes, const std::string& namespace_uid);

  std::string folder_;
  std::int64_t limit_;
  std::int64_t bytes_ = 0;
  /// By the namespace's uid. None is empty.
  NameMap<NamespaceLogs> namespaces_;
  Worker writer_;
};

}  // namespace drover
