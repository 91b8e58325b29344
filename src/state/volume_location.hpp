#pragma once

#include "state/state.hpp"

namespace drover {

/// Where a volume's data is, by its Volume and by what the nodes report.
struct VolumeLocation {
  /// Empty if it may be made anywhere.
  std::string node;
  bool exists = false;
  /// Why no replica can have it now, with the choices. Empty if one can.
  std::string objection;
};

/// For a Volume, which need not have been made yet.
VolumeLocation locate_volume(const State& state, std::string_view ns, const std::string& name);

/// For a Docker volume that is named through `docker:`. Of several copies, it takes the one that `placement` admits.
VolumeLocation locate_engine_volume(const State& state, std::string_view ns, const std::string& name,
                                    const Placement& placement);

/// The nodes whose copy of the Docker volume has been superseded by another.
const Strings& stale_copies_of(const State& state, std::string_view engine_name);
bool has_stale_copy(const State& state, std::string_view engine_name, std::string_view node);
/// The records of the stale copies of one identity slot's own volumes.
std::vector<const StaleCopies*> stale_copies_of_identity(const State& state, std::string_view ns,
                                                         std::string_view identity_slot);

/// The replica's Volumes, by name and by identity slot.
std::vector<const Volume*> volumes_of(const State& state, const Replica& replica);
/// Whether its node has said that it has stopped, and will never start it again.
bool has_left_its_node(const Replica& replica);
/// The replicas on the Volume's node that may yet make it or write to it.
std::vector<const Replica*> live_users_of(const State& state, const Volume& volume);
/// Whether it has had data, and its node is Ready and has no such Docker volume, as after a change of disks.
bool is_missing_from_its_node(const State& state, const Volume& volume);
/// Whether, by all that its node has said, it was never made there. It then ties no replica that is stopped first.
bool is_unmade(const State& state, const Volume& volume);

}  // namespace drover
