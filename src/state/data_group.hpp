#pragma once

#include "state/state.hpp"

namespace drover {

/// The Volumes on one node that can only leave it together, because some replica needs them all. Unlike a
/// `VolumeGroup`, it has the replicas' own Volumes too, and none that is yet to be placed.
struct DataGroup {
  std::string node;
  /// In order of name.
  std::vector<const Volume*> volumes;
  /// The Workloads and Jobs whose replicas use them.
  std::vector<const Object*> owners;
  /// The replicas on the node that have them, or may start with them.
  std::vector<const Replica*> replicas;

  static DataGroup of(const State& state, const Volume& volume);

  /// Why the data cannot be used on another node, or nothing if it can.
  std::optional<std::string> tie_to_node() const;
  /// The policy of the first Volume that has one, which holds for them all. Null if none has.
  const StandbyPolicy* standby_policy() const;
};

/// The replicas that may be writing to the Volume.
std::vector<const Replica*> writers_of(const State& state, const Volume& volume);

/// The Workloads whose replicas use the Volume, or would if there were any.
std::vector<const Workload*> workloads_using(const State& state, const Volume& volume);

/// The workload's `backup`, if its commands are for this Volume. Otherwise null.
const BackupPolicy* backup_commands_for(const Workload& workload, const Volume& volume);

/// Why no BackupTarget gets the Volume, in a few words. Empty if all do.
std::string_view why_not_backed_up(const State& state, const Volume& volume);

/// Whether a dump is yet to be loaded into one of the replica's Volumes.
bool awaits_dump(const State& state, const Replica& replica);

}  // namespace drover
