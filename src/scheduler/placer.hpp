#pragma once

#include "plan/placement_request.hpp"
#include "scheduler/bookings.hpp"
#include "scheduler/preempt.hpp"
#include "scheduler/rank.hpp"
#include "scheduler/volume_affinity.hpp"

namespace drover {

/// The scheduler's pipeline for one owner's requests: it filters the nodes (`NodeFilter`), takes the best by `Ranking`,
/// and of equals the first by name, preempts for what is left (`Seizer`), and reserves the room that it gives out.
class Placer final : public Scheduler {
 public:
  /// `workload` is null for orphans.
  Placer(const State& state, const ReplicaGroup& group, const Workload* workload,
         const std::vector<NodeFailure>& failures);
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;

  /// A SchedulerFactory.
  static std::unique_ptr<Scheduler> make(const State& state, const ReplicaGroup& group, const Workload* workload,
                                         const std::vector<NodeFailure>& failures);

  PlacementResult place(const PlacementRequest& request) override;
  PlacementResult place_together(const RevisionView& revision, std::int64_t count) override;
  std::optional<Booking> book(Time now) const override;
  void note_departure(const Replica& replica) override { ranking_.note_departure(replica); }

  /// The best node that fits, by ranks that `adjust` may change. It reserves nothing.
  const NodeView* best_node(const PlacementRequest& request, const std::function<void(const NodeView&, Rank&)>& adjust);
  void reserve(const RevisionView& revision, const NodeView& node);
  /// The rank that its own node would have for `replica`, if that were not there yet.
  Rank rank_in_place(const PlacementRequest& request, const Replica& replica);

  const Ranking& ranking() const { return ranking_; }

 private:
  Per per() const { return workload_ == nullptr ? Per::cluster : workload_->spec.per; }
  bool is_in_share(const NodeView& node, const PlacementRequest& request) const;
  std::optional<FilterFailure> check(const NodeView& node, const PlacementRequest& request) const;
  std::optional<FilterFailure> check_copies(const NodeView& node) const;
  bool is_reserved(const NodeView& node) const { return bookings_ && bookings_->is_delayed_on(node, filter_); }
  bool fits(const NodeView& node, const PlacementRequest& request) const {
    return is_in_share(node, request) && !check(node, request);
  }
  const NodeView* any_fitting(const PlacementRequest& request) const;
  void spread(const PlacementRequest& request, std::int64_t count, Strings& nodes);
  void take_best(const PlacementRequest& request, std::int64_t count, const std::vector<Ranked>& candidates,
                 Strings& nodes);
  const SchedulingTerms& terms_of(const PlacementRequest& request) const {
    return request.terms != nullptr ? *request.terms : state_.terms_for(workload_, request.revision, request.share);
  }
  void consider(const PlacementRequest& request) {
    filter_.consider(request.revision, terms_of(request), request.idle);
    candidates_.clear();
    stale_copies_ = request.idle == nullptr ? volume_affinities_.stale_copies(request.revision, request.identity_slot)
                                            : NameMap<std::string>();
  }
  /// Puts a Job's request under the rules of the queue. Gives how many replicas it may place before others' turns.
  std::int64_t enter_queue(const PlacementRequest& request);
  void find_nodes(const PlacementRequest& request, std::int64_t count, VolumeAffinity& affinity,
                  PlacementResult& outcome);
  /// The priority at which the request seizes. Nothing if it may not, or if nothing would give way to it.
  std::optional<std::int64_t> seizing_priority(const PlacementRequest& request) const;
  /// `only` is a node's name, or empty for any.
  void seize(const PlacementRequest& request, std::int64_t count, const std::string& only, PlacementResult& outcome);
  BlockedReason explain(const PlacementRequest& request, const VolumeAffinity& affinity) const;

  const State& state_;
  const ReplicaGroup& group_;
  const Workload* workload_;
  NodeFilter filter_;
  Ranking ranking_;
  VolumeAffinities volume_affinities_;
  Seizer seizer_;
  /// Set for a Job's request.
  std::optional<Bookings> bookings_;
  /// Set for one that is within its namespace's guarantee.
  std::optional<Loans> loans_;
  /// Unless it is empty, only these nodes are looked at.
  std::set<const NodeView*> candidates_;
  /// As `VolumeAffinities::stale_copies`, for what is being placed.
  NameMap<std::string> stale_copies_;
};

}  // namespace drover
