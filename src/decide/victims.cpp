#include "decide/victims.hpp"

namespace drover {
namespace {

struct Candidate {
  /// Placed, ready, free to stay and up to date, as bits in that order.
  int worth = 0;
  /// How many of the group its node has when its turn comes.
  std::int64_t crowd = 0;
  const Replica* replica = nullptr;
  /// When its batch was made, if it is of one.
  Time batch;
};

Time batch_time(const State& state, const Workload& workload, const Replica& replica) {
  if (replica.spec.manual) return state.revision_of(replica).revision->spec.is_amended ? replica.meta.created : Time();
  const Batch* batch = state.batch_of(workload, replica.spec.share);
  return batch == nullptr ? Time() : batch->meta.created;
}

bool goes_before(const Candidate& one, const Candidate& other) {
  return std::tie(one.worth, other.batch, other.crowd, other.replica->meta.created) <
         std::tie(other.worth, one.batch, one.crowd, one.replica->meta.created);
}

}  // namespace

std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload,
                                            const std::function<bool(const Replica&)>& must_move) {
  const Group& group = state.replicas_of(workload);
  std::vector<Candidate> candidates;
  for (const Replica* replica : group.all) {
    if (replica->is_stopping()) continue;
    const int worth =
        (replica->is_placed() ? 8 : 0) + (replica->is_ready() ? 4 : 0) + (must_move && must_move(*replica) ? 0 : 2) +
        (workload.spec.is_manual() || replica->spec.revision == state.revision_for(workload, replica->spec.share) ? 1
                                                                                                                  : 0);
    candidates.push_back({worth, 0, replica, batch_time(state, workload, *replica)});
  }
  // The first sort gives the order within each node, and with it the crowd that each victim leaves.
  std::ranges::stable_sort(candidates, goes_before);
  auto remaining = group.by_node;
  for (Candidate& candidate : candidates) {
    if (candidate.replica->is_placed()) candidate.crowd = remaining[candidate.replica->spec.node]--;
  }
  std::ranges::stable_sort(candidates, goes_before);

  std::vector<const Replica*> ordered(candidates.size());
  std::ranges::transform(candidates, ordered.begin(), &Candidate::replica);
  return ordered;
}

}  // namespace drover
