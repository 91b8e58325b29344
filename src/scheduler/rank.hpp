#pragma once

#include "scheduler/filter.hpp"

namespace drover {

/// How good a node is for one more replica of a group. Less is better, field by field.
struct Rank {
  bool failed = false;
  std::int64_t unmet_preferences = 0;
  /// Of the group, on all the nodes that have the same value of the `spread` label.
  std::int64_t in_domain = 0;
  /// See `gpu_misfit`.
  std::int64_t gpu_misfit = 0;
  /// Spreading: the replicas of the group, then all replicas. Packing: how full it is, then all replicas, negated. For
  /// a Job with GPUs, the GPUs that are free come first.
  std::int64_t first_load = 0;
  std::int64_t second_load = 0;

  auto operator<=>(const Rank&) const = default;
};

struct Ranked {
  Rank rank;
  const NodeView* node;

  bool operator>(const Ranked& other) const {
    return std::tie(rank, node->name) > std::tie(other.rank, other.node->name);
  }
};

class Ranking {
 public:
  Ranking(const State& state, const ReplicaGroup& group, const NodeFilter& filter,
          const std::vector<NodeFailure>& failures);

  /// True if, of the nodes that meet the preferences and have equally many of the group, the least loaded is the best.
  bool is_plain() const;
  /// No node has fewer of the group, unless replicas that are departing are left out.
  std::int64_t fewest_on_a_node() const;
  bool has_failed_on(std::string_view node) const;
  std::string_view domain_of(const NodeView& node) const;

  /// As if the replica `without`, if it is given, were not there.
  Rank of(const NodeView& node, const Replica* without = nullptr) const;

  void note_arrival(const NodeView& node);
  /// From here on the replica, which is being replaced, counts as gone.
  void note_departure(const Replica& replica);

 private:
  const State& state_;
  const ReplicaGroup& group_;
  const NodeFilter& filter_;
  const std::vector<NodeFailure>& failures_;
  NameMap<std::int64_t> in_domain_;
  NameMap<std::int64_t> departed_;
};

}  // namespace drover
