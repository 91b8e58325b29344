#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "scheduler/queue.hpp"
#include "state/fair_order.hpp"

namespace drover {

/// The Jobs' workloads that have a turn in the control loop's present round, in the order of the queue. That order
/// changes with each start, so they are kept by user, and only each user's first is ranked.
class JobTurns {
 public:
  struct Turn {
    QueuePlace place;
    /// The Job itself has not changed, and has a turn only because it is next in its line.
    bool is_offer = false;
  };

  bool empty() const { return accounts_.empty(); }
  void add(const State& state, const Job& job, const Turn& turn);
  /// Call it when what some user holds has changed.
  void reorder();

  /// The earliest turn, unless its priority number is `before` or more.
  std::optional<Turn> take(const State& state, Time now, std::int64_t before);

 private:
  /// The namespace and the user. Jobs with a claim are kept apart, so that they can pass their user's older ones.
  using Account = std::tuple<std::string, std::string, Claim>;
  using Rank = std::tuple<std::int64_t, Claim, double, double, Time>;

  struct Waiting {
    /// The value is `Turn::is_offer`.
    std::map<QueuePlace, bool> turns;
    std::optional<Rank> rank;
  };

  void unrank(const Account& account, Waiting& waiting);
  Rank rank_of(const State& state, Time now, const QueuePlace& first);

  std::map<Account, Waiting> accounts_;
  /// Each account is in one of these two.
  std::set<std::pair<Rank, Account>> ranked_;
  std::set<Account> unranked_;
  std::optional<FairShares> shares_;
  NameMap<double> namespace_shares_;
};

}  // namespace drover
