#pragma once

#include "base/waiting.hpp"
#include "store/election.hpp"
#include "store/etcd_layout.hpp"

namespace drover {

/// Keeps etcd small: it folds the log into the records, drops what is folded, and compacts etcd's history.
/// A fold may be cut off anywhere, since the log stays until it is done.
class EtcdFolder {
 public:
  /// `unfolded` is all that the log holds, up to `entry`.
  EtcdFolder(Loop& loop, EtcdClient& etcd, const Election& election, etcd::Changes unfolded, std::int64_t entry);

  void add(std::vector<Write> writes, std::int64_t entry);

 private:
  Task<> run();
  Task<Result<>> fold(const etcd::Changes& changes, std::int64_t drop_through);
  Task<Result<>> step(json::array operations, bool is_first);
  Task<> keep_compacting();

  EtcdClient& etcd_;
  const Election& election_;
  etcd::Changes unfolded_;
  std::int64_t entry_;
  /// etcd's revision at the last step.
  std::int64_t stepped_at_ = 0;
  Scope tasks_;
};

}  // namespace drover
