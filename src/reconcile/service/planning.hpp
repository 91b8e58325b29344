#pragma once

#include "plan/shares.hpp"
#include "reconcile/planning.hpp"
#include "reconcile/rollout/state.hpp"
#include "state/architectures.hpp"

namespace drover {

/// A plan in the making for a service: a workload that keeps a count of replicas running.
struct ServicePlanning : Planning {
  explicit ServicePlanning(Planning common);

  const Workload& workload;
  const RevisionView& revision;
  Shares shares;
  std::int64_t floor;
  RolloutState rollout_state;
  /// The nodes that the current revision's images rule out, while some replica of it is not ready. An image that no
  /// apply has resolved is pinned only after its first replicas have their nodes, which may turn out to have another
  /// architecture.
  ImageFit images_of_unready;
  /// Under `per: oneNode`, the node that all replicas are to be on. Empty if there is none.
  std::string home;

  /// Whether a replica of this revision and share must wait to be placed.
  bool holds_back(std::string_view its_revision, std::string_view share) const {
    return rollout_state.holds_back_new && its_revision == state.revision_for(workload, share);
  }
  /// How many more `atMost` allows in a share, once those of this plan have started.
  std::int64_t room_left_in(std::string_view share) const;
  /// What to tell the scheduler of a share.
  std::string_view where(std::string_view share) const { return workload.spec.per == Per::one_node ? home : share; }
  /// For `count` new replicas of a share.
  PlacementRequest request(std::string_view share, std::int64_t count) const;
  /// For `count` that take the place of replicas like `old`, for any cause but an update.
  PlacementRequest request_like(const Replica& old, std::int64_t count) const;
};

}  // namespace drover
