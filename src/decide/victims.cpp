#include "decide/victims.hpp"

namespace drover {
namespace {

struct Candidate {
  /// Placed, ready, free to stay and up to date, as bits in that order.
  int worth = 0;
  /// How many of the group its node has when its turn comes.
  std::int64_t crowd = 0;
  const Replica* replica = nullptr;
};

bool goes_before(const Candidate& one, const Candidate& other) {
  return std::tie(one.worth, other.crowd, other.replica->meta.created) <
         std::tie(other.worth, one.crowd, one.replica->meta.created);
}

}  // namespace

std::vector<const Replica*> in_victim_order(const Group& group, std::string_view revision,
                                            const std::function<bool(const Replica&)>& must_move) {
  std::vector<Candidate> candidates;
  for (const Replica* replica : group.all) {
    if (replica->is_stopping()) continue;
    const int worth = (replica->is_placed() ? 8 : 0) + (replica->is_ready() ? 4 : 0) +
                      (must_move && must_move(*replica) ? 0 : 2) + (replica->spec.revision == revision ? 1 : 0);
    candidates.push_back({worth, 0, replica});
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
