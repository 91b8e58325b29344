#include "plan/victims.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <queue>
#include <span>

namespace drover {
namespace {

/// All that the order depends on, so that sorting many does not have to visit each replica.
struct Candidate {
  /// Placed, ready, free to stay and marked busy, as bits in that order.
  std::uint8_t worth = 0;
  bool is_current = false;
  /// How many of the group its node has when its turn comes.
  std::int32_t crowd = 0;
  /// By the workload's policy. Less goes first.
  std::int64_t standing = 0;
  /// When the replica's batch was made, if it is of one.
  Time batch;
  Time created;
  /// The replica's place in order of name, which settles a tie.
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

/// Sorts one node's candidates, which gives the crowd that each of them leaves. With `busiest`, the node's load by then
/// is their standing.
void count_crowds(std::span<Candidate> candidates, std::int64_t crowd, const NodeView* busiest) {
  std::ranges::sort(candidates, goes_before);
  for (std::int64_t gone = 0; Candidate & candidate : candidates) {
    candidate.crowd = static_cast<std::int32_t>(crowd - gone);
    if (busiest != nullptr) candidate.standing = gone - busiest->used.replicas;
    ++gone;
  }
}

/// `replicas` are in order of name. Those that are stopping are left out.
std::vector<const Replica*> sort_victims(const State& state, const Workload& workload, const VictimQuery& query,
                                         const std::vector<const Replica*>& replicas) {
  absl::flat_hash_map<std::string, std::vector<Candidate>> by_node;
  Appraiser appraiser(state, workload, query);
  for (std::size_t place = 0; place < replicas.size(); ++place) {
    prefetch_ahead(std::span(replicas).subspan(place));
    const Replica& replica = *replicas[place];
    if (!replica.is_stopping()) by_node[replica.spec.node].push_back(appraiser.appraise(replica, place));
  }
  const ReplicaGroup& group = state.replicas_of(workload);
  const bool by_load = workload.spec.victims.order == VictimOrder::busiest_node;
  std::vector<Candidate> candidates;
  candidates.reserve(replicas.size());
  for (auto& [node, on_node] : by_node) {
    if (!node.empty()) count_crowds(on_node, tally(group.by_node, node), by_load ? state.node(node) : nullptr);
    candidates.insert(candidates.end(), on_node.begin(), on_node.end());
  }
  if (query.most < candidates.size()) {
    std::ranges::nth_element(candidates, candidates.begin() + static_cast<std::ptrdiff_t>(query.most), goes_before);
    candidates.resize(query.most);
  }
  std::ranges::sort(candidates, goes_before);

  std::vector<const Replica*> ordered;
  ordered.reserve(candidates.size());
  for (const Candidate& candidate : candidates) ordered.push_back(replicas[candidate.place]);
  return ordered;
}

/// Goes through a cohort's members on one node, in the order of the workload's policy.
class NodeCursor {
 public:
  NodeCursor(const State& state, VictimOrder order, const Cohort::OnNode& members)
      : order_(order),
        next_(order == VictimOrder::oldest ? std::prev(members.end()) : members.begin()),
        left_(std::ssize(members)) {
    const NodeView* node = order == VictimOrder::busiest_node ? state.node(replica().spec.node) : nullptr;
    if (node != nullptr) others_ = node->used.replicas - left_;
  }

  const Replica& replica() const { return **next_; }
  /// False if there is no next member.
  bool advance() {
    if (--left_ == 0) return false;
    std::advance(next_, order_ == VictimOrder::oldest ? -1 : 1);
    return true;
  }
  /// Whether this cursor's replica goes after the other's.
  bool operator>(const NodeCursor& other) const {
    if (standing() != other.standing()) return standing() > other.standing();
    if (left_ != other.left_) return left_ < other.left_;
    return Cohort::NewestFirst()(*other.next_, *next_);
  }

 private:
  std::int64_t standing() const {
    if (order_ == VictimOrder::oldest) return replica().meta.created.time_since_epoch().count();
    if (order_ == VictimOrder::newest) return -replica().meta.created.time_since_epoch().count();
    return order_ == VictimOrder::busiest_node ? -(others_ + left_) : 0;
  }

  VictimOrder order_;
  Cohort::OnNode::const_iterator next_;
  std::int64_t left_;
  /// The node's replicas that are not of the cohort.
  std::int64_t others_ = 0;
};

bool can_draw_from(const Workload& workload, const Cohort& cohort, std::size_t most) {
  return cohort.is_indexed() && most < cohort.members().size() && !workload.spec.is_ordinal() &&
         !workload.spec.is_manual();
}

/// Adds at least the cohort's first `most` victims to `found`.
void draw_from(const State& state, const Workload& workload, const Cohort& cohort, std::size_t most,
               std::vector<const Replica*>& found) {
  if (!can_draw_from(workload, cohort, most)) {
    found.insert(found.end(), cohort.members().begin(), cohort.members().end());
    return;
  }
  const VictimOrder order = workload.spec.victims.order;
  // The cohort keeps its nodes in the usual order. Another policy has to look at the first member on each.
  const bool is_in_order = order == VictimOrder::usual || order == VictimOrder::outdated;
  std::vector<NodeCursor> heads;
  for (const Cohort::NodeEntry& node : cohort.nodes()) {
    if (is_in_order && heads.size() == most) break;
    heads.emplace_back(state, order, *node.members);
  }
  std::priority_queue cursors(std::greater<>(), std::move(heads));
  for (; most > 0; --most) {
    NodeCursor first = cursors.top();
    cursors.pop();
    found.push_back(&first.replica());
    if (first.advance()) cursors.push(first);
  }
}

}  // namespace

std::vector<const Replica*> in_victim_order(const State& state, const Workload& workload, const VictimQuery& query) {
  const ReplicaGroup& group = state.replicas_of(workload);
  const auto can_draw = [&](const auto& entry) { return can_draw_from(workload, entry.second, query.most); };
  if (query.must_move || std::ranges::none_of(group.cohorts, can_draw))
    return sort_victims(state, workload, query, {group.all.begin(), group.all.end()});
  std::vector<const Replica*> shortlist;
  for (const auto& [traits, cohort] : group.cohorts) draw_from(state, workload, cohort, query.most, shortlist);
  std::ranges::sort(shortlist, ReplicasByName());
  return sort_victims(state, workload, query, shortlist);
}

bool is_due_for_update(const State& state, const Workload& workload, const ReplicaTraits& traits) {
  return traits.is_assigned && !traits.is_lost && !traits.is_successor && !traits.has_successor &&
         traits.revision != state.revision_for(workload, traits.share);
}

std::vector<const Replica*> next_to_update(const State& state, const Workload& workload, std::size_t most) {
  const ReplicaGroup& group = state.replicas_of(workload);
  std::vector<const Replica*> shortlist;
  for (const auto& [traits, cohort] : group.cohorts) {
    // A replica that is not due still makes its node less crowded, if it would go sooner.
    if (is_due_for_update(state, workload, traits) || !cohort.is_large())
      draw_from(state, workload, cohort, most, shortlist);
  }
  std::ranges::sort(shortlist, ReplicasByName());
  std::vector<const Replica*> due;
  for (const Replica* replica : sort_victims(state, workload, {}, shortlist)) {
    if (due.size() == most) break;
    if (is_due_for_update(state, workload, group.traits_of(*replica))) due.push_back(replica);
  }
  return due;
}

}  // namespace drover
