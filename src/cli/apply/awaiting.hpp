#pragma once

#include "cli/client/client.hpp"
#include "cli/commands.hpp"
#include "model/workload.hpp"

namespace drover {

enum class WaitGoal : std::uint8_t {
  /// The wanted number of replicas is ready, whatever revision they run.
  count,
  /// The rollout of this generation is complete, too.
  rollout,
  /// Like `rollout`, but the wait also fails if the last rollout was rolled back.
  last_rollout,
};

struct WaitTarget {
  /// A workload or a Job.
  Target target;
  std::int64_t generation = 0;
  WaitGoal goal = WaitGoal::rollout;
};

/// Shows progress until each workload is ready and each Job has succeeded. It fails with the cause if one fails or
/// stays stuck, or when the time is up. It is done in part if a rollout waits for a person.
Exit wait_until_ready(Client& client, std::vector<WaitTarget> all, Duration timeout);

/// One line on the workload's counts and its rollout.
Task<std::string> progress_of(Client& client, const Workload& workload);
/// Prints the log lines that the failed rollout recorded, and returns the failure as an error.
Failure failure_of(const Workload& workload, const RolloutFailure& failure);

}  // namespace drover
