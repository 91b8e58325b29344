#pragma once

#include <set>

#include "base/waiting.hpp"
#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "model/job.hpp"
#include "model/replica.hpp"

namespace drover {

/// Watches the replicas of a Job, and runs a task for each once its first container has started. It also says what
/// keeps one from starting, and when one is seized.
class StartedReplicas {
 public:
  /// An error from one ends `watch`.
  using Follow = std::function<Task<Result<>>(std::shared_ptr<const Replica>)>;

  StartedReplicas(Client& client, Loop& loop, const Job& job, Follow follow);

  /// Ends only with an error.
  Exit watch();
  /// For when the Job has ended: waits for the tasks, of which the last may not have begun yet.
  Task<Result<>> finish();

  /// The name of the running replica that has this index, or without one, the lowest. Empty if there is none.
  std::string running(std::optional<std::int64_t> index) const;

 private:
  Exit read_events();
  Exit until_task_fails();
  void notice(Peek document);
  Task<> run_task(std::shared_ptr<const Replica> replica);

  Client& client_;
  Target workload_;
  Follow follow_;
  /// The index of each, by name.
  NameMap<std::int64_t> running_;
  std::set<std::string> followed_;
  std::set<std::string> told_;
  std::int64_t open_ = 0;
  Result<> outcome_;
  Signal closed_;
  Scope tasks_;
};

}  // namespace drover
