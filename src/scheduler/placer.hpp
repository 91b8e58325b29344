#pragma once

#include "scheduler/preempt.hpp"
#include "scheduler/rank.hpp"
#include "scheduler/volume_affinity.hpp"

namespace drover {

/// Chooses nodes for the replicas of one group, remembering the room that it has given out.
/// Of the nodes that fit it takes the best by `Rank`, and of equals the first by name.
class Placer {
 public:
  struct Ask {
    const RevisionView& revision;
    std::int64_t count = 1;
    /// For one whose identity slot may hold data.
    std::string_view identity_slot;
    /// The node or the group that they count for, or under `per: oneNode` their node.
    std::string_view share;
    /// The replica that the new one takes over from.
    const Replica* succeeds = nullptr;
    /// Only asks whether some node will fit once `succeeds` has exited, and books nothing.
    bool after_its_exit = false;
    /// The time, if it may seize what it does not find free.
    std::optional<Time> seizes_at;
    /// One that is to start again where it is.
    const Replica* idle = nullptr;
    /// In place of those of its revision and share.
    const SchedulingTerms* terms = nullptr;
    /// For a trial only: replicas that would be stopped first, which frees the volumes that they never made.
    std::vector<const Replica*> leaving;
  };

  struct Outcome {
    Strings nodes;
    /// Why there are fewer nodes than were asked for.
    std::optional<BlockedReason> refusal;
    /// By the place in `nodes`: who must leave first. Those that are not stopping yet are the victims.
    std::map<std::size_t, NodeFilter::Gone> awaited;
  };

  /// `workload` is null for orphans.
  Placer(const State& state, const ReplicaGroup& group, const Workload* workload,
         const std::vector<NodeFailure>& failures);
  Placer(const Placer&) = delete;
  Placer& operator=(const Placer&) = delete;

  Outcome place(const Ask& ask);

  /// The best node for `count` replicas together, in place of those that the group has there.
  Outcome place_together(const RevisionView& revision, std::int64_t count);

  /// The best node that fits, by ranks that `adjust` may change. It books nothing.
  const NodeView* best_node(const Ask& ask, const std::function<void(const NodeView&, Rank&)>& adjust);
  void book(const RevisionView& revision, const NodeView& node);
  /// The rank that its own node would have for `replica`, if that were not there yet.
  Rank rank_in_place(const Ask& ask, const Replica& replica);

  Ranking& ranking() { return ranking_; }

 private:
  Per per() const { return workload_ == nullptr ? Per::cluster : workload_->spec.per; }
  bool is_in_share(const NodeView& node, const Ask& ask) const;
  std::optional<FilterFailure> judge(const NodeView& node, const Ask& ask) const;
  std::optional<FilterFailure> judge_copies(const NodeView& node) const;
  bool fits(const NodeView& node, const Ask& ask) const { return is_in_share(node, ask) && !judge(node, ask); }
  const NodeView* any_fitting(const Ask& ask) const;
  void spread(const Ask& ask, std::int64_t count, Strings& nodes);
  void take_best(const Ask& ask, std::int64_t count, const std::vector<Ranked>& candidates, Strings& nodes);
  const SchedulingTerms& terms_of(const Ask& ask) const {
    return ask.terms != nullptr ? *ask.terms : state_.terms_for(workload_, ask.revision, ask.share);
  }
  void consider(const Ask& ask) {
    fit_.consider(ask.revision, terms_of(ask), ask.idle);
    candidates_.clear();
    stale_copies_ = ask.idle == nullptr ? ties_.stale_copies(ask.revision, ask.identity_slot) : NameMap<std::string>();
  }
  /// The priority at which it seizes. Nothing if it may not, or if nothing is less important.
  std::optional<std::int64_t> claim_of(const Ask& ask) const;
  /// `only` is a node's name, or empty for any.
  void seize(const Ask& ask, std::int64_t count, const std::string& only, Outcome& outcome);
  BlockedReason explain(const Ask& ask, const VolumeAffinity& tie) const;

  const State& state_;
  const ReplicaGroup& group_;
  const Workload* workload_;
  NodeFilter fit_;
  Ranking ranking_;
  VolumeAffinities ties_;
  Seizer seizer_;
  /// Unless it is empty, only these nodes are looked at.
  std::set<const NodeView*> candidates_;
  /// As `VolumeAffinities::stale_copies`, for what is being placed.
  NameMap<std::string> stale_copies_;
};

}  // namespace drover
