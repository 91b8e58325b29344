#pragma once

#include "state/state.hpp"

namespace drover {

/// The replicas that one count is about: those of the cluster, of one node, of one group of nodes, or of one Batch.
struct Share {
  /// How many should run: the count, less those that are done.
  std::int64_t wanted = 0;
  /// The replicas that count toward `wanted`. Two in a replacement are one, and so is a stopping one with a successor
  /// due.
  std::int64_t heads = 0;
  /// Not stopping, and of those the ones that are not waiting to take over.
  std::int64_t active = 0;
  std::int64_t incumbents = 0;
  /// What `atMost` counts.
  std::int64_t all = 0;
  /// Stopping with data, which a new replica must not take up before they have exited.
  std::int64_t handing_on_data = 0;
  std::int64_t lost = 0;
  std::int64_t done = 0;
  /// How many the share may have, running or done.
  std::int64_t places = 0;
};

/// A workload's count, broken down by `per`. With one share it costs nothing that grows with the workload.
class Shares {
 public:
  Shares(const State& state, const Workload& workload);

  /// By the name of the node or the group, by `batch/NAME`, or by nothing.
  const NameMap<Share>& all() const { return shares_; }
  std::string_view name_of(const Replica& replica) const;
  const Share& of(const Replica& replica) const { return shares_.find(name_of(replica))->second; }

  std::int64_t wanted() const;
  std::int64_t heads() const;
  /// By share, how many too many there are. A successor that is due is not counted: it will be the first to go, before
  /// it has a node.
  NameMap<std::int64_t> excess() const;
  /// How many more `atMost` allows.
  std::int64_t room_in(const Share& share) const {
    return workload_.spec.at_most.value_or(2 * most_replicas) -
           (workload_.spec.has_many_shares() ? share.all : std::ssize(state_.replicas_of(workload_).all));
  }

 private:
  void count(const Replica& replica);
  /// Counts the replicas that are not idle, and sets `wanted` as if none were done.
  void count_and_want();
  void want_on_nodes();
  void want_in_batches(const std::vector<const Batch*>& batches);
  std::int64_t eligible_nodes() const;

  const State& state_;
  const Workload& workload_;
  /// If false, no stopping replica need be asked whether it holds data.
  bool may_hand_on_data_;
  NameMap<Share> shares_;
};

/// Why the workload's replicas have to leave the node, if they do.
std::optional<ReplacementCause> cause_to_leave(const Node& node, const Workload& workload,
                                               const Batch* batch = nullptr);
/// The sum of `tallies` over the revisions that the workload's shares should run.
std::int64_t count_current(const State& state, const Workload& workload, const NameMap<std::int64_t>& tallies);

/// The count of one node or group: the workload's, unless its Autoscaler sizes each separately.
std::int64_t count_for_share(const State& state, const Workload& workload, std::string_view share,
                             std::int64_t present = 0);

/// Whether data on the replica's node holds it there.
bool is_tied(const State& state, const Replica& replica);

}  // namespace drover
