#pragma once

#include "base/random.hpp"
#include "controllers/syncs/commit_source.hpp"
#include "io/files.hpp"

namespace drover::sim {

/// Stands in for git: one branch, whose commits each have one file. The real readers read that.
class SimulatedRepository final : public CommitSource {
 public:
  explicit SimulatedRepository(Random& random);

  /// The commit's id is its number, from 1.
  void push(std::string file) { files_.push_back(std::move(file)); }
  std::int64_t head() const { return std::ssize(files_); }

  Task<Result<std::optional<FetchedCommit>>> fetch(const Sync& sync, const Caller& caller, std::string known) override;

  bool is_down = false;

 private:
  Random& random_;
  TemporaryFolder folder_;
  Strings files_;
};

}  // namespace drover::sim
