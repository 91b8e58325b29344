#pragma once

#include "cli/client.hpp"
#include "cli/commands.hpp"
#include "model/workload.hpp"

namespace drover {

enum class Goal : std::uint8_t {
  /// As many are ready as are wanted, whatever they run.
  count,
  /// The rollout of this generation is complete, too.
  rollout,
  /// The same, and it is a failure too if the last rollout was rolled back.
  last_rollout,
};

struct Awaited {
  /// A workload or a Job.
  Target target;
  std::int64_t generation = 0;
  Goal goal = Goal::rollout;
};

/// Shows progress until each workload is ready and each Job has succeeded. It fails with the cause if one fails or
/// stays stuck, or when the time is up. It is done in part if a rollout waits for a person.
Exit wait_until_ready(Client& client, std::vector<Awaited> all, Duration timeout);

/// One line on its counts and its rollout.
Task<std::string> progress_of(Client& client, const Workload& workload);
/// Prints the log in the failure of its rollout, and gives that as an error.
Failure failure_of(const Workload& workload, const RolloutFailure& failure);

}  // namespace drover
