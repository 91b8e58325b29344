#pragma once

#include "cli/commands.hpp"
#include "cli/workloads/follow/detach_keys.hpp"
#include "cli/workloads/follow/forwarded_ports.hpp"
#include "model/job.hpp"

namespace drover {

struct Following {
  /// This command has just submitted the Job, so Ctrl-C takes it out of the queue again if it is interactive.
  bool has_submitted = false;
  /// Delete the Job if it ends while it is followed.
  bool removes = false;
  /// Default: the logs of all, the terminal of index 0, and the ports of the lowest that runs.
  std::optional<std::int64_t> index;
  DetachKeys keys;
  ForwardedPorts ports;
};

/// Stays with a Job, for `run` and for `attach`: says why it waits, prints its logs or joins its terminal, and forwards
/// its ports. Gives the Job's exit code, or 0 if the user has detached.
Exit follow_job(Client& client, const Job& job, Following how);

}  // namespace drover
