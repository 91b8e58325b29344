#include "controllers/workloads/pools.hpp"

#include <algorithm>
#include <cmath>

#include "cluster/events.hpp"
#include "cluster/stopping.hpp"
#include "controllers/hooks/consulting.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "plan/node_failures.hpp"
#include "plan/pools.hpp"
#include "plan/quota.hpp"
#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"
#include "reconcile/service/elastic.hpp"
#include "scheduler/placer.hpp"
#include "state/indexes/job_queue.hpp"
#include "state/tenancy.hpp"

namespace drover {
namespace {

/// Each of these costs a pass over the nodes.
constexpr std::int64_t most_taken_from_pools = 20;
/// Two shares that differ by less are equal. It covers the error of a division.
constexpr double least_difference = 1e-9;

class PoolKeeper {
 public:
  explicit PoolKeeper(Transaction& transaction)
      : transaction_(transaction), state_(transaction.state()), now_(transaction.now()) {}

  std::optional<Time> tend() {
    std::vector<Pool> pools;
    for (const Workload* pool : state_.index<PoolIndex>().all()) {
      if (!pool->meta.is_being_deleted() && pool->status.observed_generation == pool->meta.generation &&
          !pool->status.revision.empty())
        pools.push_back({pool->meta.ns, pool->meta.name, weight_of(state_, *pool)});
    }
    for (const Pool& pool : pools) {
      if (!kept_in_quota_.contains(pool.ns)) free_quota(pool.ns, pools);
    }
    std::erase_if(pools, [&](const Pool& pool) {
      const Workload& workload = latest(pool);
      const Time rested = workload.status.gave_back + workload.spec.regrow_after;
      if (rested > now_) look_again_by(rested);
      return rested > now_;
    });
    // A pool takes from another only if there is no free room for it.
    if (share_out(pools, Room::free)) share_out(pools, Room::of_larger_pools);
    for (const auto& [key, summary] : summaries_)
      record_actions(transaction_, *state_.get<Workload>(summary.ns, summary.name), summary);
    return look_again_;
  }

 private:
  enum class Room : std::uint8_t { free, of_larger_pools };

  struct Pool {
    std::string ns;
    std::string name;
    double weight;
  };

  const Workload& latest(const Pool& pool) const { return *state_.get<Workload>(pool.ns, pool.name); }

  /// The pool's share of the cluster, if it had `more` spare replicas than it has.
  double share_of(const Pool& pool, std::int64_t more = 0) const {
    return static_cast<double>(spare_count(state_, latest(pool)) + more) * pool.weight;
  }

  void look_again_by(Time time) { look_again_ = std::min(time, look_again_.value_or(time)); }

  void free_quota(const std::string& ns, const std::vector<Pool>& pools) {
    const Resources limits = Resources::of(state_.limits_of(ns).limits);
    Resources& wanted = kept_in_quota_[ns];
    for (const Shortfall& one : shortfalls_in_quota(state_, ns))
      wanted += multiple_of(charge_for(*one.revision, memory_cap_in(state_, ns)), one.count);
    if (wanted == Resources()) return;

    Resources over = state_.used_in(ns) + wanted - charge_of_stopping(state_, ns) - limits;
    const auto relieves = [&](const Resources& charge) {
      return std::ranges::any_of(state_.limits_of(ns).limits, [&](const auto& limit) {
        return wanted[limit.first] > 0 && over[limit.first] > 0 && charge[limit.first] > 0;
      });
    };
    const auto charge_of = [&](const Pool& pool) {
      return charge_for(state_.revision(ns, latest(pool).status.revision), memory_cap_in(state_, ns));
    };
    std::map<const Pool*, std::int64_t> counts;
    for (std::int64_t step = 0; step < largest_step; ++step) {
      const Pool* largest = nullptr;
      const auto share_left = [&](const Pool& pool) { return share_of(pool, -tally(counts, &pool)); };
      for (const Pool& pool : pools) {
        if (pool.ns == ns && share_left(pool) > (largest == nullptr ? 0 : share_left(*largest)) &&
            relieves(charge_of(pool)))
          largest = &pool;
      }
      if (largest == nullptr) break;
      ++counts[largest];
      over -= charge_of(*largest);
    }
    for (const auto& [pool, count] : counts) give_back(latest(*pool), count);
  }

  void give_back(const Workload& pool, std::int64_t count) {
    std::vector<const Replica*> victims = in_victim_order(state_, pool);
    std::erase_if(victims, [](const Replica* replica) { return !replica->is_placed() || replica->is_lost(); });
    Consultation consultation;
    consultation.add(pool, VictimOccasion::seize, victims, count, now_, seize_patience);
    if (wait_for(consultation)) return;

    put_chosen_first(pool, VictimOccasion::seize, victims);
    std::int64_t above_floor = state_.replicas_of(pool).ready - state_.floor_of(pool);
    Strings names;
    for (const Replica* victim : victims) {
      if (std::ssize(names) == count || (victim->is_ready() && above_floor-- <= 0)) break;
      names.push_back(victim->meta.name);
      seize(transaction_, *victim, "other work under its Quota");
    }
    if (!names.empty())
      record_event(transaction_, pool, Severity::normal, "GaveBack",
                   fmt::format("other work has the Quota of {}", join_some(names, 5)));
  }

  bool wait_for(const Consultation& consultation) {
    if (!consultation.until) return false;
    consultation.ask(transaction_);
    look_again_by(*consultation.until);
    return true;
  }

  /// Grows the smallest pool, again and again. False if there is more to do than one turn may take.
  bool share_out(std::vector<Pool> growing, Room room) {
    for (std::int64_t left = room == Room::free ? largest_step : most_taken_from_pools; !growing.empty();) {
      if (left <= 0) {
        look_again_by(now_);
        return false;
      }
      std::ranges::stable_sort(growing, {}, [&](const Pool& pool) { return share_of(pool, 1); });
      const Pool& pool = growing.front();
      Growth growth{.count = left, .kept_in_quota = kept_in_quota_[pool.ns]};
      if (growing.size() > 1) {
        const double until_next = (share_of(growing[1], 1) - share_of(pool)) / pool.weight;
        growth.count = static_cast<std::int64_t>(std::clamp<double>(until_next, 1, static_cast<double>(left)));
      }
      if (room == Room::of_larger_pools) {
        growth.count = 1;
        // The giver stays at least as large as the taker becomes, so it can never take the room back.
        growth.most_from_pool = [this, share = share_of(pool, 1)](const Workload& giver) {
          return spare_count(state_, giver) -
                 static_cast<std::int64_t>(std::ceil((share / weight_of(state_, giver)) - least_difference));
        };
      }
      const std::int64_t grown = grow(latest(pool), growth);
      left -= grown;
      if (grown < growth.count) growing.erase(growing.begin());
    }
    return true;
  }

  std::int64_t grow(const Workload& pool, const Growth& growth) {
    Planning planning{state_, state_.replicas_of(pool), &pool, now_, Placer::make};
    planning.plan.failures = recent_failures(pool, now_);
    const Plan plan = plan_growth(std::move(planning), growth);
    if (plan.starts.empty()) return 0;

    std::vector<Summary::Seized> seizures;
    for (const Plan::Start& start : plan.starts) {
      for (const Replica* awaited : start.awaits) {
        if (!awaited->is_stopping()) seizures.push_back({awaited->meta.ns, awaited->owner()->name, awaited->meta.name});
      }
    }
    if (wait_for(consult_about(state_, pool, seizures, now_))) return 0;
    Summary& summary =
        summaries_.try_emplace(qualified(pool.meta.ns, pool.meta.name), Summary{pool.meta.ns, pool.meta.name})
            .first->second;
    carry_out(transaction_, plan, &pool, summary);
    return std::ssize(plan.starts);
  }

  Transaction& transaction_;
  const State& state_;
  Time now_;
  /// By namespace.
  NameMap<Resources> kept_in_quota_;
  NameMap<Summary> summaries_;
  std::optional<Time> look_again_;
};

}  // namespace

std::optional<Time> tend_pools(Transaction& transaction) { return PoolKeeper(transaction).tend(); }

}  // namespace drover
