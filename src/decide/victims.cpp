#include "decide/victims.hpp"

#include <algorithm>

namespace drover {
namespace {

struct Candidate {
  /// Placed, ready, free to stay and marked busy, as bits in that order.
  int worth = 0;
  /// By the workload's policy. Less goes first.
  std::int64_t standing = 0;
  bool is_current = false;
  /// How many of the group its node has when its turn comes.
  std::int64_t crowd = 0;
  const Replica* replica = nullptr;
  /// When its batch was made, if it is of one.
  Time batch;
  /// A copy, so that sorting many does not have to visit each replica.
  Time created;
};

Time batch_time(const State& state, const Workload& workload, const Replica& replica) {
  if (replica.spec.manual) return state.revision_of(replica).revision->spec.is_amended ? replica.meta.created : Time();
  const Batch* batch = state.batch_of(workload, replica.spec.share);
  return batch == nullptr ? Time() : batch->meta.created;
}

std::int64_t standing_by(VictimOrder order, const State& state, const Replica& replica, bool is_current) {
  const std::int64_t born = replica.meta.created.time_since_epoch().count();
  if (order == VictimOrder::oldest) return born;
  if (order == VictimOrder::newest) return -born;
  if (order != VictimOrder::outdated) return 0;
  return is_current ? std::numeric_limits<std::int64_t>::max() : state.revision_of(replica).revision->spec.number;
}

bool goes_before(const Candidate& one, const Candidate& other) {
  return std::tie(one.worth, one.standing, one.is_current, other.batch, other.crowd, other.created) <
         std::tie(other.worth, other.standing, other.is_current, one.batch, one.crowd, one.created);
}

}  // namespace

std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload,
                                            const std::function<bool(const Replica&)>& must_move) {
  const Group& group = state.replicas_of(workload);
  const VictimOrder order = workload.spec.victims.order;
  std::vector<Candidate> candidates;
  for (const Replica* replica : group.all) {
    if (replica->is_stopping()) continue;
    const int worth = (replica->is_placed() ? 8 : 0) + (replica->is_ready() ? 4 : 0) +
                      (must_move && must_move(*replica) ? 0 : 2) + (replica->is_busy() ? 1 : 0);
    const bool is_current =
        workload.spec.is_manual() || replica->spec.revision == state.revision_for(workload, replica->spec.share);
    const std::int64_t standing =
        workload.spec.is_ordinal() ? -replica->ordinal() : standing_by(order, state, *replica, is_current);
    candidates.push_back(
        {worth, standing, is_current, 0, replica, batch_time(state, workload, *replica), replica->meta.created});
  }

  // The first sort gives the order within each node, and with it the crowd that each victim leaves.
  std::ranges::stable_sort(candidates, goes_before);
  auto remaining = group.by_node;
  for (Candidate& candidate : candidates) {
    const std::string& node = candidate.replica->spec.node;
    if (node.empty()) continue;
    candidate.crowd = remaining[node]--;
    if (order == VictimOrder::busiest_node)
      candidate.standing = tally(group.by_node, node) - candidate.crowd - state.node(node)->used.replicas;
  }
  std::ranges::stable_sort(candidates, goes_before);

  std::vector<const Replica*> ordered(candidates.size());
  std::ranges::transform(candidates, ordered.begin(), &Candidate::replica);
  return ordered;
}

}  // namespace drover
