#pragma once

#include <deque>
#include <vector>

#include "base/waiting.hpp"
#include "model/object.hpp"

namespace drover {

/// One step of `resourceVersion`. `before` is null for a creation, and `after` for a deletion.
struct Change {
  ObjectPtr before;
  ObjectPtr after;
  std::int64_t revision = 0;

  const Object& object() const { return after ? *after : *before; }
};

/// The latest durable changes, shared by all watchers. Their revisions have no gaps.
class History {
 public:
  /// Besides the last batch, it keeps at most this many changes, and this many bytes of the versions that they
  /// replaced.
  static constexpr std::size_t length = 10'000;
  static constexpr std::size_t capacity = 32U << 20U;

  void restart_at(std::int64_t revision);
  void append(std::vector<Change> batch);

  std::int64_t latest() const { return latest_; }
  /// The size of all the versions that were ever replaced or deleted. Whoever keeps objects from an earlier moment
  /// keeps no more than its growth since then alive.
  std::uint64_t replaced_bytes() const { return replaced_bytes_; }
  std::int64_t restarts() const { return restarts_; }
  /// Up to `limit` of the changes that follow `revision`, or an `expired` error if some of them have been dropped.
  Result<std::vector<Change>> after(std::int64_t revision, std::size_t limit) const;
  /// Until it grows or restarts, or `limit` has passed.
  Task<> wait_for(Duration limit) { return grown_.wait_for(limit); }

 private:
  std::deque<Change> changes_;
  std::int64_t latest_ = 0;
  std::size_t kept_bytes_ = 0;
  std::uint64_t replaced_bytes_ = 0;
  std::int64_t restarts_ = 0;
  Signal grown_;
};

}  // namespace drover
