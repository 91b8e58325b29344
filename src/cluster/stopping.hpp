#pragma once

#include "cluster/transaction.hpp"

namespace drover {

struct StopOptions {
  /// A successor takes its identity slot once it has exited.
  bool replace = false;
  Remains remains = Remains::removed;
  /// In place of its own.
  std::optional<StopPolicy> policy;
};

/// The one way into the stop state machine. A replica that no node knows of has nothing to stop, and is erased.
void begin_stop(Transaction& transaction, const Replica& replica, std::string_view reason,
                const StopOptions& options = {});

/// Stops a victim, which then follows its `onSeize`.
void seize(Transaction& transaction, const Replica& victim, std::string_view claimant);

/// Gives up the room that a claimant has reserved. It waits for room again.
void withdraw_claim(Transaction& transaction, const Replica& claimant);

/// Orders a container from `docker run` to start.
void order_start(Replica& replica);
/// Takes back such an order, with the room that it was given, unless the container runs.
void cancel_start(Transaction& transaction, const Replica& replica);

/// Sets the number of replicas of a share: the workload's own, or a Batch's.
void set_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t count);
void lower_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t by);

/// Stops the replicas that their restart policy has left failed, so that the workload makes new ones. Gives whether
/// there were any.
bool replace_failed_replicas(Transaction& transaction, const Workload& workload);

/// For a Job's replica whose containers have all exited 0 by themselves: keeps that outcome through its stop.
void note_success(Replica& replica);

}  // namespace drover
