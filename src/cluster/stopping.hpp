#pragma once

#include "cluster/replicas.hpp"

namespace drover {

struct StopOptions {
  /// A successor takes its identity slot once it has exited.
  bool replace = false;
  Remains remains = Remains::removed;
  /// In place of the replica's own.
  std::optional<StopPolicy> policy;
};

/// Stops a replica in the way that its state calls for. One that no node knows of has nothing to stop, and is erased.
void begin_stop(Transaction& transaction, const Replica& replica, const StopReason& reason,
                const StopOptions& options = {});

/// Stops a victim, which then follows its `onSeize`.
void seize(Transaction& transaction, const Replica& victim, std::string_view claimant);

/// Gives up the room of a replica that is Reserved. It waits for room again, or is erased if it is a successor.
void cancel_reservation(Transaction& transaction, const Replica& replica);

/// Takes back the order to start a container from `docker run`, with the room that it was given, unless it runs.
void cancel_start(Transaction& transaction, const Replica& replica);

/// Sets the number of replicas of a share: the workload's own, or a Batch's.
void set_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t count);
void lower_count(Transaction& transaction, const Workload& workload, std::string_view share, std::int64_t by);

/// Stops the replicas that their restart policy has left failed, so that the workload makes new ones. Gives whether
/// there were any.
bool replace_failed_replicas(Transaction& transaction, const Workload& workload);

}  // namespace drover
