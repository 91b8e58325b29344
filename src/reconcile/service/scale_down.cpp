#include "reconcile/service/scale_down.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "plan/victim_choice.hpp"
#include "plan/victims.hpp"
#include "reconcile/service/eviction.hpp"

namespace drover {
namespace {

std::optional<ReplacementCause> cause_of(const ServicePlanning& planning, const Replica& replica) {
  return replica.is_placed() ? cause_to_move(planning, replica) : std::nullopt;
}

/// Whether the victims' hook has yet to have its say.
bool consult_hook(ServicePlanning& planning, const NameMap<std::int64_t>& excess) {
  const Workload& workload = planning.workload;
  const std::optional<VictimChoice>& choice = workload.status.victims;
  std::int64_t count = 0;
  bool has_a_choice = false;
  for (const auto& [name, more] : excess) {
    count += more;
    has_a_choice |= planning.shares.all().at(name).wanted > 0;
  }
  if (workload.spec.victims.hook.empty() || !has_a_choice) {
    if (choice) planning.plan.victims.emplace();
    return choice.has_value();
  }
  if (choice && choice->is_settled && choice->count >= count) return false;
  if (!choice || choice->count != count) planning.plan.victims = {count, planning.now};
  planning.plan.blocked_reasons.push_back({BlockedCause::choosing, "Its hook is asked which replicas go.", false});
  return true;
}

/// Old replicas usually go first, which would leave a canary more than its step gives it, and in the end everything.
void keep_canary_small(const ServicePlanning& planning, std::vector<const Replica*>& victims) {
  std::int64_t too_many = planning.rollout_state.fresh - planning.rollout_state.limit;
  if (planning.rollout_state.strategy != Strategy::canary || too_many <= 0) return;
  std::set<const Replica*> first;
  for (const Replica* victim : victims) {
    const bool is_surplus = !planning.is_outdated(*victim) && victim->spec.replaces.empty() && too_many-- > 0;
    if (is_surplus || !victim->is_ready()) first.insert(victim);
  }
  std::ranges::stable_partition(victims, [&](const Replica* victim) { return first.contains(victim); });
}

std::vector<const Replica*> in_order_of_going(const ServicePlanning& planning, std::int64_t excess) {
  // Outside batches it follows from the node alone, and a large workload has many replicas on each.
  absl::flat_hash_map<std::string, bool> must_leave;
  VictimQuery query{.must_move = [&](const Replica& replica) {
    if (!replica.batch().empty()) return cause_of(planning, replica).has_value();
    const auto [known, is_new] = must_leave.try_emplace(replica.spec.node);
    if (is_new) known->second = cause_of(planning, replica).has_value();
    return known->second;
  }};
  if (!may_have_to_move(planning)) query.must_move = nullptr;
  // The first few will do, unless some are moved to the front below, or are passed over for their share.
  if (planning.shares.all().size() == 1 && planning.rollout_state.strategy != Strategy::canary &&
      !planning.workload.status.victims)
    query.most = std::min(excess, largest_step) + planning.group.successors.size();
  std::vector<const Replica*> victims = in_victim_order(planning.state, planning.workload, query);
  keep_canary_small(planning, victims);
  put_chosen_first(planning.workload, VictimOccasion::scale_down, victims);
  return victims;
}

}  // namespace

void shrink(ServicePlanning& planning) {
  Plan& plan = planning.plan;
  NameMap<std::int64_t> excess = planning.shares.excess();
  if (consult_hook(planning, excess) || excess.empty()) return;

  std::int64_t ready = planning.group.ready;
  bool is_held = false;
  for (const Replica* victim : in_order_of_going(planning, excess.begin()->second)) {
    std::int64_t* left = lookup(excess, planning.shares.name_of(*victim));
    if (left == nullptr || *left == 0 || !victim->spec.replaces.empty()) continue;
    if (std::ssize(plan.stops) == largest_step) return;
    if (victim->is_ready() && ready-- <= planning.floor) {
      is_held = true;
      continue;
    }
    --*left;
    const std::optional<ReplacementCause> cause = cause_of(planning, *victim);
    plan.stops.push_back({victim, cause ? stop_cause(*cause) : StopCause::scaled_down});
  }
  if (is_held)
    plan.blocked_reasons.push_back(
        {BlockedCause::floor,
         fmt::format("Keeping {} where {} are wanted: the floor is {}.", counted(planning.group.serving(), "replica"),
                     plan.desired, planning.floor),
         true,
         {Remedy::floor_of(std::min(planning.floor - 1, plan.desired))}});
}

}  // namespace drover
