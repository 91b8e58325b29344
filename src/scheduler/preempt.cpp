#include "scheduler/preempt.hpp"

#include <algorithm>
#include <ranges>

#include "plan/pools.hpp"
#include "plan/victim_choice.hpp"
#include "state/tenancy.hpp"

namespace drover {

namespace {

constexpr std::int64_t priority_of_spare = worst_priority + 1;

}  // namespace

/// Looks for a set of one size, trying only the first of candidates that are alike. It gives up on a crowded node.
class Seizer::Search {
 public:
  Search(const Seizer& seizer, const NodeView& node, const Candidates& all) : seizer_(seizer), node_(node), all_(all) {}

  bool extend(Candidates& chosen, std::size_t size, std::size_t from = 0) {
    if (chosen.size() == size) return seizer_.fits_without(node_, chosen);
    for (std::size_t i = from; i < all_.size() && --tries_left_ > 0; ++i) {
      if ((i > from && is_alike(*all_[i - 1].replica, *all_[i].replica)) || !seizer_.may_add(chosen, all_[i])) continue;
      chosen.push_back(all_[i]);
      if (extend(chosen, size, i + 1)) return true;
      chosen.pop_back();
    }
    return false;
  }

 private:
  static bool is_alike(const Replica& one, const Replica& other) {
    return std::tie(one.meta.ns, one.spec.revision, one.spec.gpus, *one.meta.labels) ==
           std::tie(other.meta.ns, other.spec.revision, other.spec.gpus, *other.meta.labels);
  }

  const Seizer& seizer_;
  const NodeView& node_;
  const Candidates& all_;
  std::int64_t tries_left_ = 2'000;
};

NodeFilter::Gone Seizer::leaving(const NodeView& node) const {
  const NodeFilter::Gone* taken = lookup(taken_, &node);
  NodeFilter::Gone gone = taken == nullptr ? NodeFilter::Gone() : *taken;
  std::ranges::copy_if(node.stopping, std::back_inserter(gone),
                       [](const Replica* replica) { return !replica->spec.stop->replace; });
  return gone;
}

void Seizer::reclaim(const Loans& loans, Time now) {
  loans_ = &loans;
  now_ = now;
}

bool Seizer::is_due_back(const Replica& replica) const {
  if (loans_ == nullptr || !loans_->is_lent(replica)) return false;
  const Time due = loans_->due(replica, now_);
  if (due > now_) next_due_ = std::min(due, next_due_.value_or(due));
  return due <= now_;
}

std::int64_t Seizer::left_in_pool(const Workload& workload) const {
  if (!workload.spec.is_elastic) return 0;
  const std::int64_t spare = spare_count(state_, workload);
  return (most_from_pool_ ? std::min(spare, most_from_pool_(workload)) : spare) - tally(given_back_, &workload);
}

Seizer::Candidates Seizer::candidates_on(const NodeView& node, std::int64_t priority) const {
  const NodeFilter::Gone gone = leaving(node);
  Candidates all;
  for (const Replica* replica : node.replicas) {
    if (replica->is_stopping() || own_.all.contains(replica) || std::ranges::count(gone, replica) > 0) continue;
    const Workload* owner = state_.owner_of(*replica);
    const std::int64_t theirs = state_.priority_of(*replica);
    const bool is_lent = theirs <= priority && is_due_back(*replica);
    if (theirs > priority || is_lent || (owner != nullptr && owner->spec.is_elastic))
      all.push_back(
          {replica, owner, theirs, is_lent, owner != nullptr && is_chosen(*owner, VictimOccasion::seize, *replica)});
  }
  std::ranges::stable_sort(all, std::greater(), [](const Candidate& one) {
    return std::tuple(one.priority, one.is_chosen, !one.replica->is_ready(), !one.replica->is_busy(),
                      std::max(one.replica->meta.created, one.replica->spec.run.or_default().started));
  });
  if (!has_pools(state_)) return all;

  // Of each pool, those that would go first are its spare ones. The rest are as safe as their priority makes them.
  std::unordered_map<const Workload*, std::int64_t> offered;
  for (Candidate& one : all) {
    if (one.owner != nullptr && offered[one.owner]++ < left_in_pool(*one.owner)) one.priority = priority_of_spare;
  }
  std::erase_if(all, [&](const Candidate& one) { return one.priority <= priority && !one.is_lent; });
  std::ranges::stable_sort(all, std::greater(), &Candidate::priority);
  return all;
}

bool Seizer::fits_without(const NodeView& node, const Candidates& victims) const {
  NodeFilter::Gone gone = leaving(node);
  std::ranges::transform(victims, std::back_inserter(gone), &Candidate::replica);
  return !filter_.check(node, gone);
}

bool Seizer::may_add(const Candidates& victims, const Candidate& next) const {
  if (next.is_lent) {
    NodeFilter::Gone gone;
    for (const auto& [node, some] : taken_) gone.insert(gone.end(), some.begin(), some.end());
    std::ranges::transform(victims, std::back_inserter(gone), &Candidate::replica);
    return loans_->is_lent(*next.replica, gone);
  }
  if (next.owner == nullptr || !next.replica->is_ready() || !floor_holds_against(state_, *next.owner, filter_.ns()))
    return true;
  if (!above_floor_.contains(next.owner))
    above_floor_[next.owner] = state_.replicas_of(*next.owner).ready - state_.floor_of(*next.owner);
  return above_floor_[next.owner] > std::ranges::count_if(victims, [&](const Candidate& one) {
           return one.owner == next.owner && one.replica->is_ready();
         });
}

std::optional<Seizer::Offer> Seizer::offer_on(const NodeView& node, std::int64_t priority, Time now) const {
  // An overdue stop means that the node's engine hangs, so further victims would be stopped for nothing.
  const auto is_overdue = [now](const Replica* replica) {
    return replica->spec.stop->latest_exit() + reservation_patience <= now;
  };
  if (filter_.check_node(*node.node) || std::ranges::any_of(node.stopping, is_overdue)) return std::nullopt;
  if (fits_without(node, {})) return Offer{{}, priority_of_spare + 1};

  const Candidates all = candidates_on(node, priority);
  for (auto end = all.begin(); end != all.end();) {
    const std::int64_t dearest = end->priority;
    end = std::find_if(end, all.end(), [&](const Candidate& one) { return one.priority < dearest; });
    const Candidates lesser(all.begin(), end);

    Candidates chosen;
    bool fits = false;
    for (const Candidate& next : lesser) {
      if (fits || !may_add(chosen, next)) continue;
      chosen.push_back(next);
      fits = fits_without(node, chosen);
    }
    for (auto at = std::ssize(chosen) - 1; fits && at-- > 0;) {
      Candidates fewer = chosen;
      fewer.erase(fewer.begin() + at);
      if (fits_without(node, fewer)) chosen = std::move(fewer);
    }
    // That was quick, and may have missed a smaller set, or one that a floor allows.
    Search search(*this, node, lesser);
    const std::size_t too_many = fits ? chosen.size() : chosen.size() < lesser.size() ? chosen.size() + 1 : 0;
    for (std::size_t size = 1; size < too_many; ++size) {
      Candidates found;
      if (!search.extend(found, size)) continue;
      std::tie(chosen, fits) = std::pair(found, true);
      break;
    }
    if (!fits) continue;
    Offer offer{{}, dearest, std::ranges::count(chosen, true, &Candidate::is_chosen)};
    std::ranges::transform(chosen, std::back_inserter(offer.victims), &Candidate::replica);
    return offer;
  }
  return std::nullopt;
}

NodeFilter::Gone Seizer::accept(const NodeView& node, const Offer& offer) {
  NodeFilter::Gone awaited = leaving(node);
  std::ptrdiff_t earlier = std::ssize(awaited);
  for (const Replica* victim : offer.victims) {
    awaited.push_back(victim);
    taken_[&node].push_back(victim);
    ++given_back_[state_.owner_of(*victim)];
    if (victim->is_ready()) --above_floor_[state_.owner_of(*victim)];
  }
  // The new replica should not wait for a slow stop that frees nothing it needs.
  while (earlier-- > 0) {
    NodeFilter::Gone fewer = awaited;
    fewer.erase(fewer.begin() + earlier);
    if (!filter_.check(node, fewer)) awaited = std::move(fewer);
  }
  return awaited;
}

std::optional<FilterFailure> Seizer::floor_in_the_way(const NodeView& node, std::int64_t priority) const {
  if (filter_.check_node(*node.node)) return std::nullopt;
  Candidates all = candidates_on(node, priority);
  std::erase_if(all, [](const Candidate& one) { return one.is_lent; });
  if (all.empty() || !fits_without(node, all)) return std::nullopt;
  Candidates allowed;
  for (const Candidate& next : all) {
    if (!may_add(allowed, next))
      return FilterFailure{FilterFailure::Rule::floor, next.owner->meta.name, state_.floor_of(*next.owner)};
    allowed.push_back(next);
  }
  return std::nullopt;
}

}  // namespace drover
