#include "scheduler/job_turns.hpp"

#include <utility>

namespace drover {

void JobTurns::add(const State& state, const Job& job, const Turn& turn) {
  const Account account(job.meta.ns, job.spec.user, QueueRank::by_claim(state, job).claim);
  Waiting& waiting = accounts_[account];
  const auto [entry, is_new] = waiting.turns.emplace(turn.place, turn.is_offer);
  entry->second = entry->second && turn.is_offer;
  if (is_new && entry == waiting.turns.begin()) unrank(account, waiting);
}

void JobTurns::unrank(const Account& account, Waiting& waiting) {
  if (waiting.rank) ranked_.erase({*waiting.rank, account});
  waiting.rank.reset();
  set_membership(unranked_, account, waiting.turns.empty() ? Sign::out : Sign::in);
}

void JobTurns::reorder() {
  for (const auto& [rank, account] : std::exchange(ranked_, {})) unrank(account, accounts_.at(account));
  shares_.reset();
  namespace_shares_.clear();
}

JobTurns::Rank JobTurns::rank_of(const State& state, Time now, const QueuePlace& first) {
  const auto* workload = state.get<Workload>(first.ns, first.name);
  const Job* job = workload == nullptr ? nullptr : state.job_of(*workload);
  if (job == nullptr) return {first.priority, Claim::service, 0, 0, first.since};
  const QueueRank rank = QueueRank::by_claim(state, *job);
  if (rank.claim == Claim::reservation || rank.claim == Claim::guaranteed_reservation)
    return {first.priority, rank.claim, 0, 0, rank.since};
  if (!shares_) shares_.emplace(state, now);
  const auto [share, is_new] = namespace_shares_.try_emplace(first.ns);
  if (is_new) share->second = shares_->of_namespace(first.ns);
  return {first.priority, rank.claim, share->second, shares_->of_user(first.ns, job->spec.user), rank.since};
}

std::optional<JobTurns::Turn> JobTurns::take(const State& state, Time now, std::int64_t before) {
  if (empty()) return std::nullopt;
  auto first = accounts_.begin();
  if (accounts_.size() > 1) {
    for (const Account& account : std::exchange(unranked_, {})) {
      Waiting& waiting = accounts_.at(account);
      ranked_.emplace(waiting.rank.emplace(rank_of(state, now, waiting.turns.begin()->first)), account);
    }
    first = accounts_.find(ranked_.begin()->second);
  }
  auto& [account, waiting] = *first;
  if (waiting.turns.begin()->first.priority >= before) return std::nullopt;
  auto entry = waiting.turns.extract(waiting.turns.begin());
  unrank(account, waiting);
  if (waiting.turns.empty()) accounts_.erase(first);
  if (empty()) reorder();
  return Turn{std::move(entry.key()), entry.mapped()};
}

}  // namespace drover
