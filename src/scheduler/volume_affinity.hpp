#pragma once

#include "plan/plan.hpp"

namespace drover {

/// Where data holds a replica.
struct VolumeAffinity {
  /// Empty if it is free.
  std::string node;
  std::string volume;
  std::optional<BlockedReason> refusal;
  /// For a free replica whose new volumes others will mount too: the nodes on which all of them may run, and those of
  /// these that have room for them all. An empty set rules no node out.
  std::set<const NodeView*> allowed;
  std::set<const NodeView*> roomy;
};

/// Works out volume affinities, remembering where the volumes that do not exist yet are going to be.
class VolumeAffinities {
 public:
  /// `workload` is null for orphans.
  VolumeAffinities(const State& state, const Workload* workload) : state_(state), workload_(workload) {}

  /// `leaving` are supposed to be gone, and with them the affinities of the volumes that they never made.
  VolumeAffinity of(const RevisionView& revision, std::string_view identity_slot,
                    const std::vector<const Replica*>& leaving = {}) const;
  /// For a stopped replica, which can start again only where it is.
  VolumeAffinity of_idle(const Replica& replica) const;
  /// The nodes on which it would mount a stale copy, each with the name of the Volume, or else of the Docker volume.
  NameMap<std::string> stale_copies(const RevisionView& revision, std::string_view identity_slot) const;

  /// Whether the first replica's node decides for the others.
  bool shares_data(const RevisionView& revision) const {
    return !revision.needs.volumes.empty() || !engine_volumes(revision).empty();
  }
  void note_placed(const RevisionView& revision, const std::string& node);

 private:
  Strings engine_volumes(const RevisionView& revision) const;
  VolumeAffinity of_group(const RevisionView& revision, const Strings& freed) const;

  const State& state_;
  const Workload* workload_;
  NameMap<std::string> planned_;
};

}  // namespace drover
