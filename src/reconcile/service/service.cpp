#include "reconcile/service/service.hpp"

#include "reconcile/pending.hpp"
#include "reconcile/rollout/blue_green.hpp"
#include "reconcile/rollout/progress.hpp"
#include "reconcile/rollout/recreate.hpp"
#include "reconcile/rollout/rolling.hpp"
#include "reconcile/service/completion.hpp"
#include "reconcile/service/elastic.hpp"
#include "reconcile/service/eviction.hpp"
#include "reconcile/service/failed_starts.hpp"
#include "reconcile/service/ordinals.hpp"
#include "reconcile/service/ownership.hpp"
#include "reconcile/service/relocation.hpp"
#include "reconcile/service/scale_down.hpp"
#include "reconcile/service/scale_up.hpp"
#include "reconcile/service/takeover.hpp"
#include "reconcile/service/time_slices.hpp"
#include "reconcile/stops.hpp"

namespace drover {
namespace {

/// Takes in what has happened: labels that have changed, stops and reservations that are over, replicas that have
/// exited 0, and time slices that have run out.
void settle(ServicePlanning& planning) {
  until_one_acts(planning, sort_out_ownership, advance_stops, settle_reservations, complete_replicas,
                 forget_done_replicas, keep_time_slices);
}

/// Stops what is not wanted. This comes before any request, since it frees room and counts against `atMost`.
void remove_surplus(ServicePlanning& planning) {
  until_one_acts(planning, sort_out_standby, finish_replacements,
                 planning.workload.spec.is_ordinal() ? shrink_ordinals : shrink, stop_all_outdated);
}

void place_waiting(ServicePlanning& planning) {
  const Workload& workload = planning.workload;
  const RolloutState& rollout = planning.rollout_state;
  // With nothing placed, a `blueGreen` has nothing to wait for before its switch.
  const bool switches_at_once = rollout.strategy == Strategy::blue_green && workload.spec.rollout.auto_promote &&
                                !rollout.is_halted && planning.group.by_node.empty();
  PendingRules rules{
      .holds_back_new = rollout.holds_back_new,
      .renews_outdated = workload.status.rollout.is_on_trial() && (rollout.allowance() > 0 || switches_at_once)};
  if (workload.spec.per == Per::one_node) rules.home = planning.home;
  place_pending_under(planning, rules);
}

/// Makes the replicas that are missing, and requests nodes for those that have none.
void fill(ServicePlanning& planning) {
  shed_spare(planning, place_waiting);
  if (planning.plan.actions() > 0) return;
  // On trial, a waiting replica is first offered room as it is, since it may be a failed one's replacement.
  const bool is_on_trial = planning.workload.status.rollout.is_on_trial();
  if (!is_on_trial) renew_pending(planning, largest_step);
  if (planning.workload.spec.all_or_nothing) {
    // Replicas that go together must all exist before any is placed.
    until_one_acts(planning, grow, place_waiting);
  } else {
    until_one_acts(planning, place_waiting, grow);
  }
  if (is_on_trial && planning.plan.actions() == 0)
    renew_pending(planning, std::min(planning.rollout_state.allowance(), largest_step));
}

/// Begins replacements: first of the replicas that cannot stay where they are, then of the outdated ones.
void replace(ServicePlanning& planning) {
  until_one_acts(planning, relocate, move_failed,
                 planning.rollout_state.strategy == Strategy::blue_green ? roll_blue_green : roll_gradually);
}

}  // namespace

void reconcile_service(Planning& common) {
  ServicePlanning planning(common);
  Plan& plan = planning.plan;
  plan.desired = planning.shares.wanted();
  until_one_acts(planning, settle, choose_home, count_rollout, remove_surplus, fill, replace, advance_rollout);
  if (const std::optional<UnmetDependency>& unmet = planning.rollout_state.unmet_dependency; unmet && plan.desired > 0)
    plan.blocked_reasons.push_back({BlockedCause::depends_on, unmet->words, unmet->is_stuck});
  common.plan = std::move(plan);
}

}  // namespace drover
