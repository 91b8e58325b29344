#include <algorithm>

#include "cluster/stopping.hpp"
#include "controllers/scaling/count_change.hpp"
#include "controllers/scaling/filters.hpp"
#include "controllers/workloads/carry_out.hpp"
#include "controllers/workloads/reconcile.hpp"
#include "plan/shares.hpp"
#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"
#include "state/indexes/autoscalers.hpp"

namespace drover {
namespace {

using Replicas = std::vector<const Replica*>;

/// Whether lowering the count is all that the step has to do, since the workload's hook then chooses as for any
/// scale-down.
bool leaves_choice_to_workload(const CountChangeStep& turn) {
  const Workload& first = *turn.workloads().front();
  return !first.spec.victims.hook.empty() && turn.directives.task_type != TaskType::stop &&
         turn.directives.amendments.empty() && matches_template(turn.item.filters, first);
}

/// Lets the hook choose where the command leaves a choice: among the candidates that it likes as much as the last
/// that has to go. `rank_of` says how much that is, and they are in its order.
template <class RankOf>
void let_hook_choose(const CountChangeStep& turn, Replicas& candidates, std::int64_t count, RankOf rank_of) {
  const Workload& workload = *turn.workloads().front();
  if (workload.spec.victims.hook.empty() || leaves_choice_to_workload(turn) || count <= 0 ||
      count >= std::ssize(candidates))
    return;
  const auto equals = std::ranges::equal_range(candidates, rank_of(candidates[count - 1]), {}, rank_of);
  Replicas open(equals.begin(), equals.end());
  if (turn.consultation != nullptr)
    turn.consultation->add(workload, VictimOccasion::scale_filter, open, count - (equals.begin() - candidates.begin()),
                           turn.transaction.now(), workload.spec.victims.timeout + 1s);
  put_chosen_first(workload, VictimOccasion::scale_filter, open);
  std::ranges::copy(open, equals.begin());
}

/// The replicas that the constraints allow, in the order in which they go, if `count` are to.
Replicas candidates_of(const CountChangeStep& turn, std::int64_t count) {
  const State& state = turn.state();
  const std::vector<const Workload*> workloads = turn.workloads();
  Replicas all;
  for (const Workload* workload : workloads)
    std::ranges::copy(in_victim_order(state, *workload), std::back_inserter(all));
  if (workloads.size() > 1)
    std::ranges::stable_sort(all, std::greater(), [](const Replica* replica) {
      return std::pair(!replica->is_ready(), replica->meta.created);
    });

  const auto fails = [&](const Replica* replica, bool soft_ones) {
    const NodeView* view = state.node(replica->spec.node);
    return std::ranges::any_of(turn.directives.amendments.constraints, [&](const Rule& rule) {
      return rule.is_soft() == soft_ones && (view == nullptr || !meets(*view->node, rule));
    });
  };
  std::erase_if(all, [&](const Replica* replica) {
    const bool is_autoscaled =
        replica->batch().empty() && state.index<AutoscalerIndex>().of(turn.ns, replica->owner()->name) != nullptr;
    return !replica->spec.replaces.empty() || is_autoscaled || fails(replica, false);
  });
  const auto rank_of = [&](const Replica* replica) {
    return std::pair(!matches(state, turn.item.filters, *replica), fails(replica, true));
  };
  std::ranges::stable_partition(all, [&](const Replica* replica) { return !fails(replica, true); });
  std::ranges::stable_partition(all,
                                [&](const Replica* replica) { return matches(state, turn.item.filters, *replica); });
  let_hook_choose(turn, all, count, rank_of);
  return all;
}

/// Up to `count` of each node or group that the workload counts for, or of all. It passes over those that a floor
/// keeps.
Replicas choose(CountChangeStep& turn, const Replicas& candidates, std::int64_t count) {
  const State& state = turn.state();
  const Workload& first = *turn.workloads().front();
  const Shares shares(state, first);
  std::unordered_map<const Workload*, std::int64_t> spare;
  std::map<std::string_view, std::int64_t> taken;
  Replicas chosen;
  for (const Replica* replica : candidates) {
    std::int64_t& of_share = taken[first.spec.has_many_shares() ? shares.name_of(*replica) : ""];
    if (of_share == count) continue;
    const Workload* owner = state.owner_of(*replica);
    const auto floor = [&] { return std::max(state.floor_of(*owner), turn.directives.amendments.floor.value_or(0)); };
    if (!spare.contains(owner)) spare[owner] = state.replicas_of(*owner).ready - floor();
    if (replica->is_ready() && spare[owner]-- <= 0) {
      if (turn.shortfall.empty()) turn.shortfall = fmt::format("The floor is {}.", floor());
      continue;
    }
    ++of_share;
    chosen.push_back(replica);
  }
  return chosen;
}

void stop_all(CountChangeStep& turn, const Replicas& victims) {
  const bool keeps = turn.directives.task_type == TaskType::stop;
  if (leaves_choice_to_workload(turn)) {
    for (std::size_t i = 0; i < victims.size(); ++i) turn.note_lowered(*turn.workloads().front());
    return;
  }
  NameMap<Summary> summaries;
  for (const Replica* victim : victims) {
    turn.note(keeps && victim->is_assigned() ? ScaleActionType::stopped : ScaleActionType::removed, *victim);
    summaries[victim->owner()->name].stops.push_back(
        {victim->meta.name, victim->spec.node, StopReason(StopCause::scaled_down).text()});
    begin_stop(turn.transaction, *victim, StopCause::scaled_down,
               {false, keeps ? Remains::kept : Remains::removed,
                turn.directives.amendments.applied_to(turn.state().terms_of(*victim)).stop});
  }
  for (const auto& [name, summary] : summaries)
    record_actions(turn.transaction, *turn.state().get<Workload>(turn.ns, name), summary);
}

/// Every node or group gives up the same number.
std::int64_t take_from_each(CountChangeStep& turn, const Workload& workload, std::int64_t count) {
  const Replicas candidates = candidates_of(turn, count);
  std::string first_shortfall;
  for (; count > 0; --count) {
    const Replicas victims = choose(turn, candidates, count);
    if (turn.shortfall.empty()) {
      stop_all(turn, victims);
      set_count(turn.transaction, workload, "", workload.spec.desired(0) - count);
      break;
    }
    first_shortfall = std::exchange(turn.shortfall, {});
  }
  turn.shortfall = first_shortfall;
  return count;
}

std::int64_t take_from_all(CountChangeStep& turn, const Workload& workload, std::int64_t count) {
  const Replicas victims = choose(turn, candidates_of(turn, count), count);
  NameMap<std::int64_t> left;
  if (!workload.spec.is_manual()) {
    const Shares shares(turn.state(), workload);
    for (const Replica* victim : victims) {
      std::int64_t& wanted =
          left.try_emplace(std::string(shares.name_of(*victim)), shares.of(*victim).wanted).first->second;
      wanted = std::max<std::int64_t>(wanted - 1, 0);
    }
  }
  stop_all(turn, victims);
  for (const auto& [share, wanted] : left) set_count(turn.transaction, workload, share, wanted);
  return std::ssize(victims);
}

}  // namespace

std::int64_t scale_down(CountChangeStep& turn, std::int64_t count) {
  // A replica that waits for room is the first to go, so nothing must be stopped for it.
  reconcile(turn.transaction, turn.ns, turn.workloads().front()->meta.name, no_budget, Seizing::put_off);
  const Workload& workload = *turn.workloads().front();
  const WorkloadSpec& spec = workload.spec;
  const std::int64_t present = spec.has_many_shares() ? spec.desired(0) : workload.status.desired;
  const std::int64_t allowed = spec.is_manual() ? count : std::min(count, present - spec.at_least.value_or(0));

  const std::int64_t done =
      spec.has_many_shares() ? take_from_each(turn, workload, allowed) : take_from_all(turn, workload, allowed);
  if (done == allowed && spec.at_least > 0) turn.shortfall = fmt::format("atLeast is {}.", spec.at_least.value_or(0));
  if (turn.shortfall.empty())
    turn.shortfall = turn.directives.amendments.constraints.empty()
                         ? "It has no more."
                         : "It has no more on the nodes that the constraints name.";
  return done;
}

}  // namespace drover
