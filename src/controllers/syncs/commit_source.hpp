#pragma once

#include <optional>

#include "base/task.hpp"
#include "cluster/access/access.hpp"
#include "controllers/syncs/checkout.hpp"

namespace drover {

struct FetchedCommit {
  std::string id;
  std::string subject;
  Result<CommitDocuments> documents;
  /// The error in `documents` is not the commit's own fault, so the next look fetches it again.
  bool has_failed_in_transit = false;
};

/// Where Syncs get their commits.
class CommitSource {
 public:
  virtual ~CommitSource() = default;

  /// The commit that the Sync's ref stands for now, read with the caller's rights. Nothing if its id is `known`.
  virtual Task<Result<std::optional<FetchedCommit>>> fetch(const Sync& sync, const Caller& caller,
                                                           std::string known) = 0;
};

}  // namespace drover
