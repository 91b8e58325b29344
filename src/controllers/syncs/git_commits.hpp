#pragma once

#include "catalog/git.hpp"
#include "cluster/cluster.hpp"
#include "controllers/syncs/commit_source.hpp"
#include "io/worker.hpp"

namespace drover {

/// Fetches commits with git. A repository that is slow or down holds up no other namespace.
class GitCommits final : public CommitSource {
 public:
  explicit GitCommits(Cluster& cluster) : cluster_(cluster) {}

  Task<Result<std::optional<FetchedCommit>>> fetch(const Sync& sync, const Caller& caller, std::string known) override;

 private:
  Task<Result<CommitDocuments>> read(const Sync& sync, const Caller& caller, std::shared_ptr<catalog::GitSession> git,
                                     catalog::GitCommit commit, NameMap<std::string> variables);

  Cluster& cluster_;
  /// Made when it is first needed, since most servers have no Sync.
  std::optional<Worker> worker_;
  /// By namespace: how many of its Syncs may run git at once.
  NameMap<Semaphore> slots_;
};

}  // namespace drover
