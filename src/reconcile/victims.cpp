#include "reconcile/victims.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <span>

namespace drover {
namespace {

/// All that the order depends on, so that sorting many does not have to visit each replica.
struct Candidate {
  /// Placed, ready, free to stay and marked busy, as bits in that order.
  std::uint8_t worth = 0;
  bool is_current = false;
  bool is_asked_for = true;
  /// How many of the group its node has when its turn comes.
  std::int32_t crowd = 0;
  /// By the workload's policy. Less goes first.
  std::int64_t standing = 0;
  /// When its batch was made, if it is of one.
  Time batch;
  Time created;
  /// Its place in order of name, which settles a tie.
  std::size_t place = 0;
};

Time batch_time(const State& state, const Workload& workload, const Replica& replica) {
  if (replica.spec.manual) return state.revision_of(replica).revision->spec.is_amended ? replica.meta.created : Time();
  const Batch* batch = state.batch_of(workload, replica.spec.share);
  return batch == nullptr ? Time() : batch->meta.created;
}

bool goes_before(const Candidate& one, const Candidate& other) {
  return std::tie(one.worth, one.standing, one.is_current, other.batch, other.crowd, other.created, one.place) <
         std::tie(other.worth, other.standing, other.is_current, one.batch, one.crowd, one.created, other.place);
}

/// Turns one workload's replicas into candidates.
class Appraiser {
 public:
  Appraiser(const State& state, const Workload& workload, const VictimQuery& query)
      : state_(state), workload_(workload), query_(query) {}

  Candidate appraise(const Replica& replica, std::size_t place) {
    const bool must_move = query_.must_move && query_.must_move(replica);
    const int worth = (replica.is_placed() ? 8 : 0) + (replica.is_ready() ? 4 : 0) + (must_move ? 0 : 2) +
                      (replica.is_busy() ? 1 : 0);
    const bool is_current =
        workload_.spec.is_manual() || replica.spec.revision == state_.revision_for(workload_, replica.spec.share);
    return {.worth = static_cast<std::uint8_t>(worth),
            .is_current = is_current,
            .is_asked_for = !query_.among || query_.among(replica),
            .standing = standing_of(replica, is_current),
            .batch = batch_time(state_, workload_, replica),
            .created = replica.meta.created,
            .place = place};
  }

 private:
  std::int64_t standing_of(const Replica& replica, bool is_current) {
    if (workload_.spec.is_ordinal()) return -replica.ordinal();
    const VictimOrder order = workload_.spec.victims.order;
    const std::int64_t born = replica.meta.created.time_since_epoch().count();
    if (order == VictimOrder::oldest) return born;
    if (order == VictimOrder::newest) return -born;
    if (order != VictimOrder::outdated) return 0;
    if (is_current) return std::numeric_limits<std::int64_t>::max();
    const auto [known, is_new] = revision_numbers_.try_emplace(replica.spec.revision);
    if (is_new) known->second = state_.revision_of(replica).revision->spec.number;
    return known->second;
  }

  const State& state_;
  const Workload& workload_;
  const VictimQuery& query_;
  std::map<std::string_view, std::int64_t> revision_numbers_;
};

/// Asks memory for what the next few turns of a pass will read. A large workload's replicas are in no cache.
void prefetch_ahead(std::span<const Replica* const> rest) {
  constexpr std::size_t distance = 8;
  if (rest.size() <= 2 * distance) return;
  const Replica& far = *rest[2 * distance];
  for (const void* field : std::initializer_list<const void*>{&far.meta.created, &far.spec.revision, &far.spec.node,
                                                              &far.spec.share, &far.spec.stop, &far.status.ready})
    __builtin_prefetch(field);
  __builtin_prefetch(rest[distance]->spec.revision.data());
}

/// Where one node's candidates are among all.
struct Stretch {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Puts one node's candidates in order, which gives the crowd that each of them leaves. With `busiest`, the node's
/// load by then is their standing.
void count_crowds(std::span<Candidate> candidates, const NodeView* busiest) {
  std::ranges::sort(candidates, goes_before);
  for (std::int64_t gone = 0; Candidate & candidate : candidates) {
    candidate.crowd = static_cast<std::int32_t>(std::ssize(candidates) - gone);
    if (busiest != nullptr) candidate.standing = gone - busiest->used.replicas;
    ++gone;
  }
}

}  // namespace

std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload, const VictimQuery& query) {
  const ReplicaGroup& group = state.replicas_of(workload);
  // Those with no node come first.
  absl::flat_hash_map<std::string, Stretch> stretches{{"", {}}};
  stretches.reserve(group.by_node.size() + 1);
  for (std::size_t begin = group.pending.size(); const auto& [node, count] : group.by_node) {
    stretches[node] = {begin, begin};
    begin += count;
  }

  const std::vector<const Replica*> members(group.all.begin(), group.all.end());
  std::vector<Candidate> candidates(group.active());
  Appraiser appraiser(state, workload, query);
  for (std::size_t place = 0; place < members.size(); ++place) {
    prefetch_ahead(std::span(members).subspan(place));
    const Replica& replica = *members[place];
    if (!replica.is_stopping()) candidates[stretches[replica.spec.node].end++] = appraiser.appraise(replica, place);
  }
  const bool by_load = workload.spec.victims.order == VictimOrder::busiest_node;
  for (const auto& [node, stretch] : stretches) {
    if (node.empty()) continue;
    count_crowds(std::span(candidates).subspan(stretch.begin, stretch.end - stretch.begin),
                 by_load ? state.node(node) : nullptr);
  }

  std::erase_if(candidates, [](const Candidate& candidate) { return !candidate.is_asked_for; });
  if (query.most < candidates.size()) {
    std::ranges::nth_element(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(query.most), goes_before);
    candidates.resize(query.most);
  }
  std::ranges::sort(candidates, goes_before);

  std::vector<const Replica*> ordered;
  ordered.reserve(candidates.size());
  for (const Candidate& candidate : candidates) ordered.push_back(members[candidate.place]);
  return ordered;
}

}  // namespace drover
